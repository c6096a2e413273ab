croq_add_library(CroqSystolic
  Channels.cpp
  CheckSystolic.cpp
  Dependences.cpp
  DropSchedule.cpp
  ExpandAffine.cpp
  FindNests.cpp
  FormBand.cpp
  GeneratePEArrays.cpp
  LowerPEArrays.cpp
  Nest.cpp
  PrepareNest.cpp
  ReadNest.cpp
  Requests.cpp
  Schedule.cpp

  LINK_LIBS
  CroqMemRefToTileFlow
  CroqTileFlowTransforms
  MLIRAffineToStandard
  MLIRAnalysis
  MLIRPresburger
)

croq_add_library(CroqSystolicTransformOps
  TransformOps.cpp

  LINK_LIBS
  CroqTileFlowDialect
  MLIRAffineDialect
  MLIRSCFDialect
  MLIRTransformDialect
  MLIRTransformDialectTransforms
)
