kernlet_test(layout SOURCES test_layout.c LIBRARIES kernlet_layout kernlet_base)
kernlet_test(layout_random SOURCES test_layout_random.c ../support/random.c
    LIBRARIES kernlet_layout kernlet_base)
