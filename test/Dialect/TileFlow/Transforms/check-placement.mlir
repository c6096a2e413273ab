// RUN: croq-opt --split-input-file --tileflow-check-placement --verify-diagnostics %s

func.func @in_their_places(%n: index) -> !tileflow.span<host f32 [4]> {
  %result = tileflow.alloc : !tileflow.span<host f32 [4]>
  tileflow.parallel block (%b) in (%n) {
    %events = tileflow.event.alloc : !tileflow.event<1>
    %buffer = tileflow.alloc : !tileflow.span<shared f32 [4]>
    tileflow.barrier block
  }
  return %result : !tileflow.span<host f32 [4]>
}

// -----

// expected-error @below {{a parameter is a span or a scalar, not '!tileflow.tuple<2>'}}
func.func @tuple(%t: !tileflow.tuple<2>) {
  return
}

// expected-error @below {{a parameter lives on the host or in global memory}}
func.func @shared(%a: !tileflow.span<shared f32 [4]>) {
  return
}

// expected-error @below {{a parameter takes any strides and alignment}}
func.func @strides(%a: !tileflow.span<global f32 [4], strides [1]>) {
  return
}

// -----

func.func @buffers(%n: index) {
  // expected-error @below {{shared f32 [4] can only be inside a 'parallel'}}
  %shared = tileflow.alloc : !tileflow.span<shared f32 [4]>
  tileflow.parallel block (%b) in (%n) {
    // expected-error @below {{declare a global one before the 'parallel'}}
    %global = tileflow.alloc : !tileflow.span<global f32 [4]>
    tileflow.foreach (%i) in (%n) {
      // expected-error @below {{an event cannot be declared inside a loop}}
      %events = tileflow.event.alloc : !tileflow.event<1>
    }
  }
  return
}

// -----

func.func @on_the_host(%n: index) {
  // expected-error @below {{this statement must be inside a 'parallel'}}
  tileflow.barrier block
  // expected-error @below {{only a loop inside a 'parallel' can be pipelined}}
  tileflow.foreach (%i) in (%n) pipeline <ring, 2> {}
  // expected-note @below {{the variable is declared here}}
  %variable = memref.alloca() : memref<index>
  tileflow.parallel thread (%t) in (%n) {
    // expected-error @below {{a kernel cannot assign to a variable of the host}}
    memref.store %t, %variable[] : memref<index>
  }
  return
}

// -----

!span = !tileflow.span<global f32 [4]>

func.func @other_dialects(%a: !span, %b: !span, %c: i1) -> !span {
  // expected-error @below {{'arith.select' cannot take or give a span}}
  %either = arith.select %c, %a, %b : !span
  // expected-error @below {{'scf.execute_region' is not supported in a tile program}}
  scf.execute_region {
    scf.yield
  }
  // expected-error @below {{only a whole buffer that the function declares can be returned}}
  return %a : !span
}
