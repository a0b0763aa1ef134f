#include "client/tensorflow/returns.h"

#ifdef __aarch64__
CXX_ASSEMBLE("cxx_call", ".hidden cxx_call\nmov x16, x0\nmov x8, x1\nmov x0, x2\nmov x1, x3\n"
                         "mov x2, x4\nmov x3, x5\nmov x4, x6\nmov x5, x7\nbr x16");
#endif
