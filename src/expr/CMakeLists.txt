kernlet_part(expr
    algebra.c build.c conversions.c declarations.c expression.c fixed.c functions.c graph.c lexer.c
    literals.c names.c opcodes.c operators.c parser.c prologue.c scalar.c schedule.c source.c types.c)
