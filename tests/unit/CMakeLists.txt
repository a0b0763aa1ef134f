add_unit_test(annotations libxlact)
add_unit_test(causes libxlact)
add_unit_test(listeners libxlact)
add_unit_test(spellings base)
