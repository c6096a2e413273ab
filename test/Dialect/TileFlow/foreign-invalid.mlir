// RUN: croq-opt --split-input-file --verify-diagnostics %s

func.func @half(%x: f16) {
  // expected-error @below {{cannot pass 'f16'}}
  tileflow.call "f"(%x) : (f16) -> ()
  return
}

// -----

func.func @name() {
  // expected-error @below {{needs the name of a C function}}
  tileflow.call "lib::f"() : () -> ()
  return
}

// -----

func.func @count(%x: i32) {
  // expected-error @below {{needs a constraint for each result and argument}}
  tileflow.asm "" [] (%x) : (i32) -> ()
  return
}

// -----

func.func @tied(%x: f32) {
  // expected-error @below {{operand 1, of type 'f32', does not fit the constraint '0'}}
  %y = tileflow.asm "" ["=r", "0"] (%x) : (f32) -> i32
  return
}

// -----

func.func @dollar() {
  // expected-error @below {{needs a number or '$' after each '$'}}
  tileflow.asm "bra $done;" [] () : () -> ()
  return
}
