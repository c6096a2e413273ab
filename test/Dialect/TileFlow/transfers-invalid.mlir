// RUN: croq-opt --split-input-file --verify-diagnostics %s

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: index) {
  // expected-error @below {{operand #1 must be a span}}
  "tileflow.dma.copy"(%a, %b) : (!tileflow.span<global f32 [4, 8]>, index) -> ()
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f16 [4, 8]>) {
  // expected-error @below {{cannot copy global f32 [4, 8] to shared f16 [4, 8]: the element types differ}}
  tileflow.dma.copy %a to %b : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f16 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [32]>) {
  // expected-error @below {{cannot copy global f32 [4, 8] to shared f32 [32]: the ranks differ}}
  tileflow.dma.copy %a to %b : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [32]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [3, 8]>) {
  // expected-error @below {{cannot copy global f32 [4, 8] to shared f32 [3, 8]: dimension 0 gets 4 elements, but holds 3}}
  tileflow.dma.copy %a to %b : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [3, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<register f32 [4, 8]>) {
  // expected-error @below {{a transfer cannot read or write a fragment}}
  tileflow.dma.copy %a to %b : !tileflow.span<global f32 [4, 8]>, !tileflow.span<register f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<local f32 [4, 8]>) {
  // expected-error @below {{a copy to local memory cannot be asynchronous}}
  tileflow.dma.copy grouped %a to %b : !tileflow.span<global f32 [4, 8]>, !tileflow.span<local f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{a swizzle is 32, 64 or 128 bytes, not 16}}
  tileflow.dma.copy %a to %b swizzle 16 : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>) {
  // expected-error @below {{a swizzle needs an operand in shared memory}}
  tileflow.dma.copy %a to %a swizzle 32 : !tileflow.span<global f32 [4, 8]>, !tileflow.span<global f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{is grouped, so it gives no future}}
  %0 = tileflow.dma.copy grouped %a to %b : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]> -> !tileflow.future<dma, !tileflow.span<shared f32 [4, 8]>>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{gives '!tileflow.future<dma, !tileflow.span<shared f32 [4, 8]>>', not '!tileflow.future<tma_load, !tileflow.span<shared f32 [4, 8]>>'}}
  %0 = tileflow.dma.copy %a to %b : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]> -> !tileflow.future<tma_load, !tileflow.span<shared f32 [4, 8]>>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{[0, 0] is not a permutation of 0 to 1}}
  tileflow.dma.transpose %a to %b permutation [0, 0] : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{cannot copy global f32 [4, 8] to shared f32 [4, 8]: dimension 0 gets 8 elements, but holds 4}}
  tileflow.dma.transpose %a to %b permutation [1, 0] : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{padding needs 2 values, one for each dimension, but has 1}}
  tileflow.dma.pad %a to %b low [0] high [0, 0] value(0.0 : f32) : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{cannot pad by -1}}
  tileflow.dma.pad %a to %b low [0, -1] high [0, 1] value(0.0 : f32) : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{the padding must be a constant of type 'f32', not 0 : i32}}
  tileflow.dma.pad %a to %b low [0, 0] high [0, 0] value(0 : i32) : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<local f32 [4, 8]>) {
  // expected-error @below {{an atomic transfer writes global or shared memory}}
  tileflow.dma.atomic add %a to %b : !tileflow.span<global f32 [4, 8]>, !tileflow.span<local f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{there is no atomic product}}
  tileflow.dma.atomic mul %a to %b : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{an atomic xor cannot combine f32 elements}}
  tileflow.dma.atomic xor %a to %b : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{this TMA transfer goes from global to shared memory, but its operands are shared f32 [4, 8] and global f32 [4, 8]}}
  tileflow.tma.load %b to %a : !tileflow.span<shared f32 [4, 8]>, !tileflow.span<global f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{completes on an event, and cannot be grouped}}
  tileflow.tma.load grouped %a to %b : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 []>, %b: !tileflow.span<shared f32 []>) {
  // expected-error @below {{TMA moves spans of rank 1 to 5, not 0}}
  tileflow.tma.load %a to %b : !tileflow.span<global f32 []>, !tileflow.span<shared f32 []>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [4, 8]>, %b: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{this TMA transfer goes from shared to global memory, but its operands are global f32 [4, 8] and shared f32 [4, 8]}}
  tileflow.tma.store %a to %b : !tileflow.span<global f32 [4, 8]>, !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f() {
  // expected-error @below {{needs a future to wait for}}
  "tileflow.wait"() : () -> ()
  return
}

// -----

func.func @f(%a: !tileflow.span<shared f32 [4, 8]>) {
  // expected-error @below {{operand #0 must be variadic of a future}}
  tileflow.wait %a : !tileflow.span<shared f32 [4, 8]>
  return
}

// -----

func.func @f() {
  // expected-error @below {{cannot group TMA loads: they complete on events}}
  tileflow.dma.commit tma_load
  return
}

// -----

func.func @f() {
  // expected-error @below {{cannot group TMA loads: they complete on events}}
  tileflow.dma.wait_group tma_load pending 0
  return
}

// -----

func.func @f() {
  // expected-error @below {{attribute 'pending' failed to satisfy constraint: 64-bit signless integer attribute whose value is non-negative}}
  tileflow.dma.wait_group dma pending -1
  return
}

// -----

func.func @f() {
  // expected-error @below {{needs 2 arrival counts, one for each slot, but has 1}}
  %0 = tileflow.event.alloc arrivals [1] : !tileflow.event<2>
  return
}

// -----

func.func @f() {
  // expected-error @below {{an event takes 1 to 1048575 arrivals, not 0}}
  %0 = tileflow.event.alloc arrivals [0] : !tileflow.event<1>
  return
}

// -----

func.func @f(%e: !tileflow.event<1>, %i: index, %f: !tileflow.future<tma_load, !tileflow.span<shared f32 [4, 8]>>) {
  // expected-error @below {{a load completes an event in its own block, so a trigger for the cluster takes no future}}
  tileflow.event.trigger cluster %e[%i] after(%f : !tileflow.future<tma_load, !tileflow.span<shared f32 [4, 8]>>) : !tileflow.event<1>
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{operand #0 must be An array of events in shared memory}}
  "tileflow.event.wait"(%i, %i) : (index, index) -> ()
  return
}

// -----

// expected-note @below {{the future comes from here}}
func.func @f(%e: !tileflow.event<1>, %i: index, %f: !tileflow.future<dma, !tileflow.span<shared f32 [4, 8]>>) {
  // expected-error @below {{only a TMA load can complete an event; wait for this future, then trigger}}
  tileflow.event.trigger %e[%i] after(%f : !tileflow.future<dma, !tileflow.span<shared f32 [4, 8]>>) : !tileflow.event<1>
  return
}
