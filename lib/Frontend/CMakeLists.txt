croq_add_library(CroqFrontend
  Condition.cpp
  Diagnostics.cpp
  Lexer.cpp
  MacroExpander.cpp
  ParseDecl.cpp
  ParseExpr.cpp
  ParseStmt.cpp
  Parser.cpp
  Preprocessor.cpp

  LINK_LIBS
  MLIRIR
)
