//===- Main.h - The command lines of the tools ------------------*- C++ -*-===//

#ifndef CROQ_TOOLS_MAIN_H
#define CROQ_TOOLS_MAIN_H

namespace croq {

/// Each returns the exit status.
int croqMain(int argc, char **argv);
int croqTranslateMain(int argc, char **argv);

} // namespace croq

#endif // CROQ_TOOLS_MAIN_H
