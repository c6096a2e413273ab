//===- croq-translate.cpp - From .co, and to PTX --------------------------===//

#include "croq/Tools/Main.h"

int main(int argc, char **argv) { return croq::croqTranslateMain(argc, argv); }
