// Each copy of this library that a program loads lengthens every thread's table of thread-local variables.

thread_local int variable = 0;

extern "C" int read_variable() { return variable; }
