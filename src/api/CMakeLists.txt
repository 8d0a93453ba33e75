kernlet_part(api call.c context.c dispatch.c kernel.c memory.c operands.c operations.c sized.c
    target.c)
target_compile_definitions(kernlet_api PRIVATE KL_VERSION="${PROJECT_VERSION}")
