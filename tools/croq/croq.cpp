//===- croq.cpp - Check, build and run programs ---------------------------===//

#include "croq/Tools/Main.h"

int main(int argc, char **argv) { return croq::croqMain(argc, argv); }
