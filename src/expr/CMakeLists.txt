kernlet_part(expr opcodes.c)
