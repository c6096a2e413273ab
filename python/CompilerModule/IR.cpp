//===- IR.cpp - Modules, ops, blocks and values, for Python ---------------===//

#include "IRHandles.h"
#include "Module.h"
#include "croq/Compiler/ReadMLIR.h"
#include "croq/Frontend/Import.h"
#include "croq/InitAll.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Support/DebugStringHelper.h"

#include <pybind11/stl.h>

namespace py = pybind11;
using namespace mlir;
using namespace croq;
using namespace croq::python;
using namespace py::literals;

using ModuleHandle = std::shared_ptr<OwnedModule>;
using Strings = std::vector<std::string>;

MLIRContext *croq::python::getContext() {
  // Never destroyed, since Python may free a module after static destructors.
  static MLIRContext *context = [] {
    DialectRegistry registry;
    registerAllDialects(registry);
    registerAllPasses();
    auto *context = new MLIRContext(registry, MLIRContext::Threading::DISABLED);
    context->loadAllAvailableDialects();
    context->printOpOnDiagnostic(false);
    return context;
  }();
  return context;
}

using Action = function_ref<LogicalResult(llvm::SourceMgr &)>;

static LogicalResult runLogged(MLIRContext *context, std::string &log,
                               Action action) {
  llvm::raw_string_ostream os(log);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, context, os);
  return action(sources);
}

static void report(LogicalResult result, const std::string &log) {
  if (failed(result))
    raiseCompileError(log);
  if (!log.empty())
    py::module_::import("warnings")
        .attr("warn")(
            py::bytes(log).attr("decode")("utf-8", "replace"),
            py::module_::import("croq.errors").attr("CompileWarning"));
}

void croq::python::runOrRaise(Action action) {
  std::string log;
  LogicalResult result = runLogged(getContext(), log, action);
  report(result, log);
}

//===----------------------------------------------------------------------===//
// Modules
//===----------------------------------------------------------------------===//

static ModuleHandle own(OwningOpRef<ModuleOp> module) {
  auto handle = std::make_shared<OwnedModule>();
  handle->module = std::move(module);
  return handle;
}

static ModuleHandle
read(const std::string &source, const std::string &name,
     function_ref<OwningOpRef<ModuleOp>(llvm::SourceMgr &)> reader) {
  OwningOpRef<ModuleOp> module;
  runOrRaise([&](llvm::SourceMgr &sources) {
    sources.AddNewSourceBuffer(
        llvm::MemoryBuffer::getMemBufferCopy(source, name), SMLoc());
    module = reader(sources);
    return success(static_cast<bool>(module));
  });
  return own(std::move(module));
}

static ModuleHandle parse(const std::string &source, const std::string &name) {
  return read(source, name, [](llvm::SourceMgr &sources) {
    return readMLIR(sources, getContext());
  });
}

static ModuleHandle import(const std::string &source, const std::string &name,
                           const Strings &defines, const Strings &includeDirs) {
  ImportOptions options;
  options.defines = defines;
  options.includeDirs = includeDirs;
  return read(source, name, [&](llvm::SourceMgr &sources) {
    return importCo(sources, getContext(), options);
  });
}

static void verifyModule(const OwnedModule &self) {
  runOrRaise([&](llvm::SourceMgr &) { return verify(*self.module); });
}

static std::string toBytecode(const OwnedModule &self) {
  std::string bytecode;
  llvm::raw_string_ostream os(bytecode);
  runOrRaise([&](llvm::SourceMgr &) {
    return failure(failed(verify(*self.module)) ||
                   failed(writeBytecodeToFile(*self.module, os)));
  });
  return bytecode;
}

static void parsePipeline(StringRef text, PassManager &passes) {
  text = text.trim();
  if (StringRef inner = text;
      inner.consume_front("builtin.module(") && inner.consume_back(")"))
    text = inner;
  std::string error;
  llvm::raw_string_ostream os(error);
  if (text.count('(') > kMaxNesting)
    throw py::value_error("this pipeline is nested too deeply");
  if (failed(parsePassPipeline(text, passes, os)))
    throw py::value_error(error);
}

/// Works on a copy in a context of its own, which needs no GIL. A failure
/// leaves the module as it was.
static void runPipeline(OwnedModule &self, const std::string &pipeline) {
  MLIRContext context(getContext()->getDialectRegistry(),
                      MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  PassManager passes(&context, ModuleOp::getOperationName());
  parsePipeline(pipeline, passes);
  std::string input = toBytecode(self), output, log;
  LogicalResult result = [&] {
    py::gil_scoped_release unlocked;
    return runLogged(&context, log, [&](llvm::SourceMgr &) {
      auto copy = parseSourceString<ModuleOp>(input, &context);
      llvm::raw_string_ostream os(output);
      return failure(!copy || failed(passes.run(*copy)) ||
                     failed(writeBytecodeToFile(*copy, os)));
    });
  }();
  report(result, log);
  OwningOpRef<ModuleOp> module;
  runOrRaise([&](llvm::SourceMgr &) {
    module = parseSourceString<ModuleOp>(output, getContext());
    return success(static_cast<bool>(module));
  });
  self.serials.clear();
  self.module = std::move(module);
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

static std::vector<ValueHandle> wrap(const ModuleHandle &owner,
                                     ValueRange values) {
  std::vector<ValueHandle> handles;
  for (Value value : values) {
    Operation *op = value.getDefiningOp();
    handles.push_back(
        {{owner, op ? op : value.getParentBlock()->getParentOp()}, value});
  }
  return handles;
}

static Value unwrap(const ModuleHandle &owner, const ValueHandle &value) {
  if (value.holder.owner != owner)
    throw py::value_error("this value belongs to another module");
  return value.get();
}

static std::vector<OpHandle> walk(const OpHandle &root,
                                  const std::optional<std::string> &name) {
  std::vector<OpHandle> ops;
  root.get()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!name || op->getName().getStringRef() == *name)
      ops.emplace_back(root.owner, op);
  });
  return ops;
}

static bool isUsedOutside(Operation *root) {
  auto escapes = [&](ValueRange values) {
    return llvm::any_of(values, [&](Value value) {
      return llvm::any_of(value.getUsers(), [&](Operation *user) {
        return !root->isAncestor(user);
      });
    });
  };
  bool isUsed = false;
  root->walk([&](Operation *op) { isUsed |= escapes(op->getResults()); });
  root->walk([&](Block *block) { isUsed |= escapes(block->getArguments()); });
  return isUsed;
}

static void erase(const OpHandle &handle) {
  Operation *root = handle.get();
  if (!root->getParentOp())
    throw py::value_error("a module cannot erase itself");
  if (isUsedOutside(root))
    throw py::value_error("the results of this op are still used");
  root->walk([&](Operation *op) { handle.owner->serials.erase(op); });
  root->dropAllReferences();
  root->erase();
}

/// MLIR silently drops one of an op's own attributes if its kind is wrong.
static void setAttribute(Operation *op, const std::string &name,
                         Attribute value) {
  if (name.empty())
    throw py::value_error("an attribute needs a name");
  Attribute previous = op->getAttr(name);
  op->setAttr(name, value);
  if (op->getAttr(name) == value)
    return;
  if (previous)
    op->setAttr(name, previous);
  throw py::type_error("'" + name + "' of '" + debugString(op->getName()) +
                       "' cannot be " + debugString(value));
}

static void checkInsertion(const BlockHandle &block,
                           const std::optional<OpHandle> &before) {
  if (before && before->get()->getBlock() != block.get())
    throw py::value_error("'before' is not in this block");
  int depth = 0;
  for (Operation *op = block.holder.get(); op; op = op->getParentOp())
    if (++depth > kMaxNesting)
      throw py::value_error("ops nest at most " + std::to_string(kMaxNesting) +
                            " deep");
}

static OpHandle insert(const BlockHandle &block, const std::string &name,
                       const std::vector<ValueHandle> &operands,
                       const std::vector<Type> &results,
                       const std::map<std::string, Attribute> &attributes,
                       const std::vector<std::vector<Type>> &regions,
                       const std::tuple<std::string, unsigned, unsigned> &where,
                       const std::optional<OpHandle> &before) {
  checkInsertion(block, before);
  auto registered = RegisteredOperationName::lookup(name, getContext());
  if (!registered)
    throw py::value_error("there is no op '" + name + "'");
  const auto &[file, line, column] = where;
  Location loc = FileLineColLoc::get(getContext(), file, line, column);
  OperationState state(loc, *registered);
  for (const ValueHandle &operand : operands)
    state.addOperands(unwrap(block.holder.owner, operand));
  state.addTypes(results);
  for (const std::vector<Type> &arguments : regions)
    state.addRegion()->emplaceBlock().addArguments(
        arguments, SmallVector<Location>(arguments.size(), loc));

  OwningOpRef<Operation *> op = Operation::create(state);
  for (const auto &[key, value] : attributes)
    setAttribute(*op, key, value);
  block.get()->getOperations().insert(
      before ? before->get()->getIterator() : block.get()->end(), *op);
  return {block.holder.owner, op.release()};
}

//===----------------------------------------------------------------------===//
// Bindings
//===----------------------------------------------------------------------===//

static void bindValue(py::class_<ValueHandle> value) {
  using Self = const ValueHandle &;
  value.def("__eq__", isSame<ValueHandle>, py::is_operator())
      .def("__hash__",
           [](Self self) -> size_t { return hash_value(self.part); })
      .def_property_readonly("type",
                             [](Self self) { return self.get().getType(); })
      .def_property_readonly("op",
                             [](Self self) -> std::optional<OpHandle> {
                               if (isa<BlockArgument>(self.get()))
                                 return std::nullopt;
                               return self.holder;
                             })
      .def_property_readonly("users",
                             [](Self self) {
                               std::vector<OpHandle> users;
                               for (Operation *user : self.get().getUsers())
                                 users.emplace_back(self.holder.owner, user);
                               return users;
                             })
      .def("replace_all_uses_with", [](Self self, Self other) {
        if (self != other)
          self.get().replaceAllUsesWith(unwrap(self.holder.owner, other));
      });
}

static void bindBlock(py::class_<BlockHandle> block) {
  using Self = const BlockHandle &;
  block.def("__eq__", isSame<BlockHandle>, py::is_operator())
      .def_readonly("parent", &BlockHandle::holder)
      .def_property_readonly("arguments",
                             [](Self self) {
                               return wrap(self.holder.owner,
                                           self.get()->getArguments());
                             })
      .def_property_readonly("operations",
                             [](Self self) {
                               std::vector<OpHandle> ops;
                               for (Operation &op : *self.get())
                                 ops.emplace_back(self.holder.owner, &op);
                               return ops;
                             })
      .def("insert", insert, "name"_a, "operands"_a, "results"_a,
           "attributes"_a, "regions"_a, "location"_a, "before"_a);
}

static std::vector<std::vector<BlockHandle>> getRegions(const OpHandle &op) {
  std::vector<std::vector<BlockHandle>> regions;
  for (Region &region : op.get()->getRegions()) {
    regions.emplace_back();
    for (Block &block : region)
      regions.back().push_back({op, &block});
  }
  return regions;
}

static std::map<std::string, Attribute> getAttributes(const OpHandle &op) {
  std::map<std::string, Attribute> attributes;
  for (NamedAttribute attribute : op.get()->getAttrDictionary())
    attributes[attribute.getName().str()] = attribute.getValue();
  return attributes;
}

static std::optional<BlockHandle> getBlock(const OpHandle &op) {
  if (Operation *parent = op.get()->getParentOp())
    return BlockHandle{{op.owner, parent}, op.get()->getBlock()};
  return std::nullopt;
}

static void bindOperation(py::class_<OpHandle> operation) {
  using Self = const OpHandle &;
  operation.def("__eq__", isSame<OpHandle>, py::is_operator())
      .def("__hash__", [](Self self) { return self.serial; })
      .def("__str__", [](Self self) { return debugString(*self.get()); })
      .def_property_readonly("is_valid", &OpHandle::isValid)
      .def_property_readonly(
          "name", [](Self self) { return debugString(self.get()->getName()); })
      .def_property_readonly(
          "location",
          [](Self self) { return debugString(self.get()->getLoc()); })
      .def_property_readonly(
          "operands",
          [](Self self) { return wrap(self.owner, self.get()->getOperands()); })
      .def_property_readonly(
          "results",
          [](Self self) { return wrap(self.owner, self.get()->getResults()); })
      .def_property_readonly("attributes", getAttributes)
      .def_property_readonly("regions", getRegions)
      .def_property_readonly("block", getBlock)
      .def("set_attribute",
           [](Self self, const std::string &name, Attribute value) {
             setAttribute(self.get(), name, value);
           })
      .def("remove_attribute",
           [](Self self, const std::string &name) {
             if (!self.get()->removeAttr(name))
               throw py::key_error(name);
           })
      .def("walk", walk, "name"_a = py::none())
      .def("erase", erase);
}

static OpHandle getRoot(const ModuleHandle &module) {
  if (!module)
    throw py::type_error("expected a module");
  return {module, *module->module};
}

static void bindModule(py::class_<OwnedModule, ModuleHandle> module) {
  using Self = const ModuleHandle &;
  module
      .def(py::init(
          [] { return own(ModuleOp::create(UnknownLoc::get(getContext()))); }))
      .def("__str__",
           [](Self self) { return debugString(*getRoot(self).get()); })
      .def_property_readonly("operation", getRoot)
      .def_property_readonly(
          "body", [](Self self) { return getRegions(getRoot(self))[0][0]; })
      .def(
          "walk",
          [](Self self, const std::optional<std::string> &name) {
            return walk(getRoot(self), name);
          },
          "name"_a = py::none())
      .def("clone",
           [](const OwnedModule &self) {
             verifyModule(self);
             return own(self.module.get().clone());
           })
      .def("verify", verifyModule)
      .def("run", runPipeline, "pipeline"_a)
      .def("to_bytecode",
           [](const OwnedModule &self) { return py::bytes(toBytecode(self)); });
}

void croq::python::populateIR(py::module_ &module) {
  populateTypes(module);
  bindOperation({module, "Operation"});
  bindValue({module, "Value"});
  bindBlock({module, "Block"});
  bindModule({module, "Module"});
  module.def("parse", parse);
  module.def("import_co", import);
}
