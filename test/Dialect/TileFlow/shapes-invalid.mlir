// RUN: croq-opt --split-input-file --verify-diagnostics %s

func.func @f(%a: !tileflow.span<global f32 [M, N]>) {
  // expected-error @below {{global f32 [M, N] has no dimension 2}}
  %0 = tileflow.extent %a, 2 : !tileflow.span<global f32 [M, N]>
  return
}

// -----

func.func @f(%a: !tileflow.span<global f32 [M, N]>) {
  // expected-error @below {{global f32 [M, N] has no dimension -1}}
  %0 = tileflow.extent %a, -1 : !tileflow.span<global f32 [M, N]>
  return
}

// -----

func.func @f(%a: index) {
  // expected-error @below {{operand #0 must be a span}}
  %0 = "tileflow.shape_of"(%a) : (index) -> !tileflow.tuple<1>
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @below {{operand #0 must be variadic of index or A shape or a tuple of indices}}
  %0 = tileflow.tuple(%a) : i32
  return
}

// -----

func.func @f(%a: !tileflow.tuple<33>) {
  // expected-error @below {{a tuple has at most 64 members, not 66}}
  %0 = tileflow.tuple(%a, %a) : !tileflow.tuple<33>, !tileflow.tuple<33>
  return
}

// -----

func.func @f(%a: !tileflow.tuple<1>, %b: !tileflow.tuple<2>) {
  // expected-error @below {{failed to verify that all of {lhs, rhs, result} have same type}}
  %0 = "tileflow.tuple_arith"(%a, %b) <{kind = 0 : i32}> : (!tileflow.tuple<1>, !tileflow.tuple<2>) -> !tileflow.tuple<1>
  return
}

// -----

func.func @f(%a: !tileflow.tuple<2>) {
  // expected-error @below {{a tuple of 2 has no member 2}}
  %0 = tileflow.tuple_get %a[2] : !tileflow.tuple<2>
  return
}

// -----

func.func @f(%a: index) {
  // expected-error @below {{operand #0 must be A shape or a tuple of indices}}
  %0 = "tileflow.volume"(%a) : (index) -> index
  return
}

// -----

func.func @f(%a: index, %b: i32) {
  // expected-error @below {{operand #1 must be index}}
  %0 = "tileflow.compose"(%a, %b, %a) : (index, i32, index) -> index
  return
}

// -----

func.func @f(%a: index, %b: f32) {
  // expected-error @below {{operand #1 must be index}}
  %0 = "tileflow.chunk_extent"(%a, %b) : (index, f32) -> index
  return
}

// -----

func.func @f(%ok: i1, %n: index) {
  // expected-error @below {{has a '{' that names none of its 1 values}}
  tileflow.assert %ok, "{1}" (%n)
  return
}

// -----

func.func @f(%ok: i1, %n: index) {
  // expected-error @below {{shows at most 4 values, not 5}}
  tileflow.assert %ok, "many" (%n, %n, %n, %n, %n)
  return
}
