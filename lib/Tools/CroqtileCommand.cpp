//===- CroqtileCommand.cpp - Command lines written for Croqtile -----------===//

#include "CroqtileCommand.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace croq;

/// They tune Croqtile's own code generation, or ask for what is always so.
static constexpr StringLiteral kIgnored[] = {
    "-fmath=false", "--use-fast-math=false",
    "-fpic",        "--use-pic",
    "-fc",          "--fast-compile",
    "-f16n",        "--native-f16",
    "-bf16n",       "--native-bf16",
    "-n",           "--remove-comments",
    "--stmatrix",   "--disable-cuda-runtime-env-check"};

bool croq::isCroqtileCommand(ArrayRef<const char *> arguments) {
  return any_of(arguments,
                [](StringRef argument) { return argument.ends_with(".co"); }) &&
         (StringRef(arguments[0]).starts_with("-") ||
          StringRef(arguments[0]).ends_with(".co"));
}

static std::string quoteForShell(StringRef text) {
  return "'" + join(split(text, '\''), "'\\''") + "'";
}

static std::string writeScript(StringRef program, ArrayRef<std::string> flags) {
  SmallString<128> directory;
  (void)sys::fs::current_path(directory);
  std::string command = quoteForShell(program) + " run";
  for (const std::string &flag : flags)
    command += " " + quoteForShell(flag);
  return "#!/usr/bin/env bash\n"
         "[[ ${1-} == --execute ]] || { echo \"usage: $0 --execute\" >&2; exit "
         "1; }\ncd " +
         quoteForShell(directory) + " && exec " + command + " -- \"${@:2}\"\n";
}

Expected<TranslatedCommand>
croq::translateCroqtileCommand(StringRef program,
                               ArrayRef<const char *> arguments) {
  std::vector<std::string> flags;
  StringRef input, output;
  bool onlyChecks = false, onlyCompiles = false, onlyPreprocesses = false,
       wantsScript = false;
  while (!arguments.empty()) {
    StringRef argument = arguments.consume_front();
    auto is = [&](StringRef brief, StringRef full) {
      return argument == brief || argument == full;
    };
    if (argument == "-es")
      return createStringError("-es is not supported, since no CUDA C++ is "
                               "generated; use 'croq build --emit ptx'");
    if (argument == "--lib")
      return createStringError("library mode is not supported; use -c");
    if (argument == "-o" && !arguments.empty())
      output = arguments.consume_front();
    else if (argument.starts_with("-o="))
      output = argument.drop_front(3);
    else if (is("-c", "--compile"))
      onlyCompiles = true;
    else if (is("-s", "--no-codegen"))
      onlyChecks = true;
    else if (is("-gs", "--generate-script"))
      wantsScript = true;
    else if (is("-fmath", "--use-fast-math") ||
             is("-fmath=true", "--use-fast-math=true"))
      flags.emplace_back("--fast-math");
    else if (!is_contained(kIgnored, argument))
      flags.push_back(argument.str());
    onlyChecks |= is("-i", "--infer-types");
    onlyPreprocesses |= argument == "-E";
    if (argument.ends_with(".co") && !argument.starts_with("-"))
      input = argument;
  }

  if (wantsScript && sys::fs::equivalent(input, output))
    return createStringError("the output would overwrite the input '" + input +
                             "'");
  TranslatedCommand command;
  if (onlyPreprocesses) {
    command.arguments = {"build", "-o", output.empty() ? "-" : output.str()};
  } else if (onlyChecks) {
    command.arguments = {"check"};
  } else if (wantsScript) {
    command = {{"check"},
               output.empty() ? "-" : output.str(),
               writeScript(program, flags)};
  } else if (onlyCompiles) {
    command.arguments = {"build", "-c", "-o",
                         output.empty() ? sys::path::stem(input).str() + ".o"
                                        : output.str()};
  } else {
    command.arguments = {"build", "--emit=exe", "-o",
                         output.empty() ? "a.out" : output.str()};
  }
  append_range(command.arguments, flags);
  return command;
}
