// RUN: croq-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: memref<8xf32>) {
  // expected-error @below {{needs either a loop or a list of PEs}}
  tileflow.to %x : memref<8xf32>
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{needs PEs, a skew and a name for each loop}}
  tileflow.pe.array pes [4] skew [] names [""] (%i) in (%n) {}
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{needs 1 to 1024 PEs, along one or two loops}}
  tileflow.pe.array pes [0] skew [0] names [""] (%i) in (%n) {}
  return
}

// -----

func.func @f(%n: index, %x: f32) {
  tileflow.pe.array pes [4] skew [1] names [""] (%i) in (%n) {
    tileflow.pe.send %x to 0 : f32
    // expected-error @below {{must lead to the same PE or to a later one}}
    %y = tileflow.pe.channel "x" from 0 hop [-1] delay 1 : f32
  }
  return
}

// -----

func.func @f(%n: index, %x: f32) {
  tileflow.pe.array pes [4] skew [1] names [""] (%i) in (%n) {
    tileflow.pe.send %x to 0 : f32
    // expected-error @below {{needs a delay of 1 to 32}}
    %y = tileflow.pe.channel "x" from 0 hop [1] delay 0 : f32
  }
  return
}

// -----

func.func @f(%n: index) {
  tileflow.pe.array pes [4] skew [1] names [""] (%i) in (%n) {
    // expected-error @below {{to be sent to its register}}
    %y = tileflow.pe.channel "x" from 0 hop [1] delay 1 : f32
  }
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{must be inside a 'tileflow.pe.array'}}
  tileflow.pe.send %x to 0 : f32
  return
}
