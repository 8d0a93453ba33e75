kernlet_part(base buffer.c error.c)
