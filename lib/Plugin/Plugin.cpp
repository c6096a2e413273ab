//===- Plugin.cpp - The dialect and its passes, for mlir-opt --------------===//

#include "croq/InitAll.h"
#include "croq/Systolic/TransformExtension.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

// Either flag of mlir-opt brings the passes.
extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "TileFlow", CROQ_VERSION,
          [](DialectRegistry *registry) {
            croq::registerAllDialects(*registry);
            croq::systolic::registerTransformExtension(*registry);
            croq::registerAllPasses();
          }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "TileFlow", CROQ_VERSION,
          croq::registerAllPasses};
}
