kernlet_part(base buffer.c error.c thread.c)
