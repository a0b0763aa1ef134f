#pragma once

/* Keeps the shared object that holds `code` loaded, since the library may call it until exit. */
void pin_code(const void *code);
