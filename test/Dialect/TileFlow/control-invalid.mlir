// RUN: croq-opt --split-input-file --verify-diagnostics %s

func.func @f(%n: index) {
  // expected-error @below {{needs one index for each of its 2 bounds}}
  tileflow.parallel block (%i) in (%n, %n) {}
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{a parallel level has 1 to 3 indices, not 4}}
  tileflow.parallel block (%i, %j, %k, %l) in (%n, %n, %n, %n) {}
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{expected one of [auto, cluster, block, group4, group, thread] for a level of parallelism, got: cube}}
  tileflow.parallel cube (%i) in (%n) {}
  return
}

// -----

func.func @f() {
  // expected-error @below {{needs an index}}
  tileflow.foreach () in () {}
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{needs a start and a step for each of its 2 indices, or for none}}
  tileflow.foreach (%i, %j) in (%n, %n) step (%n) {}
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{attribute 'unroll' failed to satisfy constraint: 64-bit signless integer attribute whose value is positive}}
  tileflow.foreach (%i) in (%n) unroll 0 {}
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @below {{'inthreads' must be inside a 'parallel'}}
  tileflow.inthreads %c {}
  return
}

// -----

func.func @f(%n: index, %c: i1) {
  tileflow.parallel thread (%t) in (%n) {
    // expected-note @below {{the enclosing one is here}}
    tileflow.inthreads %c {
      // expected-error @below {{only an outermost 'inthreads' can be asynchronous}}
      tileflow.inthreads async %c {}
    }
  }
  return
}

// -----

func.func @f() {
  // expected-error @below {{a barrier joins a cluster, a block, a group-4 or a group}}
  tileflow.barrier thread
  return
}

// -----

func.func @f() {
  // expected-error @below {{needs an id below 16, and a number of threads with it}}
  tileflow.barrier block id 1
  return
}

// -----

func.func @f() {
  // expected-error @below {{needs an id below 16, and a number of threads with it}}
  tileflow.barrier group4 id 16 threads 128
  return
}

// -----

func.func @f() {
  // expected-error @below {{invalid properties {global = 1 : i64} for op tileflow.proxy_fence: Invalid attribute `global` in property conversion: 1 : i64}}
  "tileflow.proxy_fence"() <{global = 1}> : () -> ()
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{has a grid of at most 3 dimensions, not 4}}
  tileflow.launch fast "k" (%i, %j, %k, %l) in (%n, %n, %n, %n) threads %n {}
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{expected 1 or more operands, but found 0}}
  tileflow.launch fast "k" () in () {}
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{needs three cluster sizes, for 1 to 8 blocks in all}}
  tileflow.launch fast "k" () in () threads %n cluster [4, 4, 1] {}
  return
}

// -----

func.func @f() {
  // expected-error @below {{needs a multiple of 8, not 100}}
  tileflow.set_registers 100
  return
}

// -----

func.func @f() {
  // expected-error @below {{attribute 'count' failed to satisfy constraint: 64-bit signless integer attribute whose minimum value is 24 whose maximum value is 256}}
  tileflow.set_registers increase 264
  return
}

// -----

func.func @f(%n: index) {
  tileflow.parallel thread (%t) in (%n) {
    // expected-error @below {{cannot be inside a kernel}}
    tileflow.launch fast "k" () in () threads %n {}
  }
  return
}
