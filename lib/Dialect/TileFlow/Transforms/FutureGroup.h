//===- FutureGroup.h - Futures that change places ---------------*- C++ -*-===//

#ifndef CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_FUTUREGROUP_H
#define CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_FUTUREGROUP_H

#include "Flights.h"

namespace croq::tileflow {

/// Future variables that change places with each other.
class FutureGroup {
public:
  explicit FutureGroup(llvm::SmallVector<mlir::Value> members)
      : variables(std::move(members)) {}

  /// Checks the group, and gives its transfers their buffers.
  mlir::LogicalResult prepare(VariableSet &set);
  /// Completes `flights`, which one of the variables may hold at `point`.
  void buildWait(WaitPoint point, llvm::ArrayRef<Flight> flights);
  /// Replaces the ops, once all waits are built.
  void finish();

  llvm::SmallVector<mlir::Value> variables;
  /// Null on the host.
  LaunchOp launch;

private:
  /// Scalars, one for each variable, that rotate with them.
  using Column = llvm::DenseMap<mlir::Value, mlir::Value>;

  static TransferOpInterface getTransfer(FutureAssignOp assign) {
    return llvm::cast<TransferOpInterface>(assign->getPrevNode());
  }
  void collectUsers();
  llvm::StringRef getName();
  mlir::LogicalResult checkUses();
  void findHome();
  static AllocOp getImplicit(FutureAssignOp assign);
  mlir::LogicalResult checkThreads();
  mlir::LogicalResult checkThreads(ThreadAnalysis &threads,
                                   FutureAssignOp assign);
  bool makeVisible(mlir::Value span);
  bool canStayInFlight(FutureAssignOp assign);
  mlir::Value getCell(Column &column, mlir::Value variable, int64_t step);
  static void store(mlir::ImplicitLocOpBuilder &builder, mlir::Value cell,
                    int64_t value);
  mlir::Value load(mlir::ImplicitLocOpBuilder &builder, mlir::Value cell);
  mlir::Value buildSlot(mlir::ImplicitLocOpBuilder &builder,
                        mlir::Value variable);
  mlir::LogicalResult refuseData();
  static bool refills(FutureAssignOp assign);
  mlir::LogicalResult placeData(VariableSet &set);
  mlir::LogicalResult buildRing(llvm::ArrayRef<mlir::Value> spans,
                                VariableSet &set);
  mlir::LogicalResult buildPool(llvm::ArrayRef<mlir::Value> spans,
                                VariableSet &set);
  bool givesEachItsOwn(llvm::ArrayRef<mlir::Value> placed);
  mlir::Value getEvents();
  void buildEventWait(mlir::ImplicitLocOpBuilder &builder,
                      mlir::Value variable);
  void lower(FutureAssignOp assign);
  void lower(FutureRotateOp rotate, Column &column);

  llvm::SetVector<mlir::Operation *> users, grouped;
  llvm::SmallVector<FutureAssignOp> assigns;
  /// Those that give their variable another buffer.
  llvm::SmallVector<FutureAssignOp> placements;
  llvm::SmallVector<FutureRotateOp> rotations;
  llvm::SmallVector<FutureDataOp> reads;
  /// The users that not all threads of the home reach together.
  llvm::DenseSet<mlir::Operation *> narrowed;
  mlir::Block *home = nullptr;
  /// The constant 0, before all users.
  mlir::Operation *anchor = nullptr;
  bool isDivergent = false;
  Column slots, positions, awaited;
  mlir::Value events;
};

} // namespace croq::tileflow

#endif // CROQ_LIB_DIALECT_TILEFLOW_TRANSFORMS_FUTUREGROUP_H
