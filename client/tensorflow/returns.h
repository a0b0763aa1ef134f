/*
 * A C++ function that returns an object takes a hidden pointer to it. Our declarations have that
 * pointer as their first parameter, which is where x86-64 passes it. AArch64 passes it in x8, which
 * C cannot name, so there a few instructions move the arguments. They may fill six more registers.
 *
 * CXX_CALL(function, result, argument...) calls such a function of TensorFlow's.
 * CXX_DEFINE_ENTRY(function), after such a function of ours, defines CXX_ENTRY(function), which is
 * what TensorFlow may call in its place.
 */
#pragma once

#if defined(__x86_64__) || defined(__aarch64__)
#define CXX_IS_HANDLED true
#else
#define CXX_IS_HANDLED false
#endif

#ifdef __aarch64__

/* `hint 34` lets an indirect branch land, and does nothing on a processor that does not check. */
#define CXX_ASSEMBLE(name, instructions)                                                   \
    __asm__(".pushsection .text." name ", \"ax\"\n.balign 4\n.global " name "\n"           \
            ".type " name ", %function\n" name ":\n.cfi_startproc\nhint 34\n" instructions \
            "\n.cfi_endproc\n.size " name ", . - " name "\n.popsection")

/* Linux passes variadic arguments as it does any others. */
__attribute__((visibility("hidden"))) void cxx_call(void *function, void *result, ...);
#define CXX_CALL(function, ...) \
    (0 ? (void)(function)(__VA_ARGS__) : cxx_call((void *)(function), __VA_ARGS__))

#define CXX_ENTRY(function) cxx_enter_##function
#define CXX_DEFINE_ENTRY(function)                                                            \
    __attribute__((used)) static __typeof__(function) *const keep_##function = function;      \
    CXX_ASSEMBLE("cxx_enter_" #function, ".hidden cxx_enter_" #function "\n"                  \
                                         "mov x6, x5\nmov x5, x4\nmov x4, x3\nmov x3, x2\n"   \
                                         "mov x2, x1\nmov x1, x0\nmov x0, x8\nb " #function); \
    __attribute__((visibility("hidden"))) __typeof__(function) cxx_enter_##function

#else

#define CXX_CALL(function, ...) ((void)(function)(__VA_ARGS__))
#define CXX_ENTRY(function) function
#define CXX_DEFINE_ENTRY(function) _Static_assert(sizeof &function, "")

#endif
