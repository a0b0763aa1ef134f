/*
 * All the symbols that the jit_level hook and its check look for, with nothing behind them. Running
 * a graph does ON_RUN, and never reaches the hook.
 */
#include <signal.h>
#include <unistd.h>

#ifndef ON_RUN
#define ON_RUN
#endif

#define HOLLOW(name) \
    long name(void)  \
    {                \
        return 0;    \
    }

HOLLOW(_ZN10tensorflow25GetGlobalJitLevelForGraphERKNS_28GraphOptimizationPassOptionsE)
HOLLOW(
    _ZN10tensorflow19xla_config_registry17GetGlobalJitLevelENS_31OptimizerOptions_GlobalJitLevelE)
HOLLOW(_ZNK10tensorflow11ConfigProto12ByteSizeLongEv)
HOLLOW(
    _ZN10tensorflow13XlaOpRegistry20GetCompilationDeviceERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEPPKNS0_18DeviceRegistrationE)
HOLLOW(TF_NewStatus)
HOLLOW(TF_GetCode)
HOLLOW(TF_Message)
HOLLOW(TF_NewGraph)
HOLLOW(TF_NewOperation)
HOLLOW(TF_SetAttrType)
HOLLOW(TF_SetAttrBool)
HOLLOW(TF_AddInput)
HOLLOW(TF_FinishOperation)
HOLLOW(TF_NewSessionOptions)
HOLLOW(TF_SetConfig)
HOLLOW(TF_NewSession)
HOLLOW(TF_AllocateTensor)

void TF_SessionRun(void)
{
    ON_RUN;
}

/* Gives the function an entry in the global offset table, unless it is bound at link time. */
long other_caller(void)
{
    return _ZN10tensorflow25GetGlobalJitLevelForGraphERKNS_28GraphOptimizationPassOptionsE();
}
