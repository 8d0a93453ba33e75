kernlet_part(layout overlap.c plan.c shape.c snapshot.c)
