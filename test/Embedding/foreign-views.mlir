// RUN: croq-foreign-views --split-input-file --verify-diagnostics %s

!span = !tileflow.span<global f32 [N]>
func.func @view(%a: !span) {
  %v = tileflow.view %a : tensor<i1, {base = !span,
    shape = affine_map<() -> (4)>, origin = affine_map<(i) -> (4 * i)>, count = affine_map<(n) -> (n ceildiv 4)>, fill = 1.0 : f32}>
  return
}

// -----

!span = !tileflow.span<global f32 [N]>
func.func @view(%a: !span) {
  // expected-error @+1 {{origin map needs 1 results, one for each dimension of the base, but has 2}}
  %v = tileflow.view %a : tensor<i1, {base = !span,
    shape = affine_map<() -> (4)>, origin = affine_map<(i) -> (i, i)>}>
  return
}

// -----

!span = !tileflow.span<global f32 [N]>
func.func @view(%a: !span) {
  // expected-error @+1 {{maps use more than its parameters and its index}}
  %v = tileflow.view %a : tensor<i1, {base = !span,
    shape = affine_map<(i) -> (i)>, origin = affine_map<(i) -> (i)>}>
  return
}

// -----

!span = !tileflow.span<global f32 [N]>
func.func @view(%a: !span) {
  // expected-error @+1 {{maps use more than its parameters and its index}}
  %v = tileflow.view %a : tensor<i1, {base = !span,
    shape = affine_map<() -> (4)>, origin = affine_map<(i)[p] -> (i + p)>}>
  return
}

// -----

!span = !tileflow.span<global f32 [N]>
func.func @view(%a: !span) {
  // expected-error @+1 {{tile walks dimension 1 of a base of rank 1}}
  %v = tileflow.view %a : tensor<i1, {base = !span,
    shape = affine_map<() -> (4, 4)>, origin = affine_map<(i) -> (i)>}>
  return
}

// -----

!span = !tileflow.span<global f32 [N]>
func.func @view(%a: !span) {
  // expected-error @+1 {{-4}}
  %v = tileflow.view %a : tensor<i1, {base = !span,
    shape = affine_map<() -> (-4)>, origin = affine_map<(i) -> (i)>}>
  return
}

// -----

!span = !tileflow.span<global f32 [N]>
func.func @view(%a: !span) {
  // expected-error @+1 {{element step 0 uses more than its parameters}}
  %v = tileflow.view %a : tensor<i1, {base = !span,
    shape = affine_map<() -> (4)>, origin = affine_map<(i) -> (i)>, step = affine_map<()[p] -> (p)>}>
  return
}

// -----

!span = !tileflow.span<global f32 [N]>
func.func @view(%a: !span) {
  // expected-error @+1 {{tile count 0 uses more than its parameters and the base's extents}}
  %v = tileflow.view %a : tensor<i1, {base = !span,
    shape = affine_map<() -> (4)>, origin = affine_map<(i) -> (i)>, count = affine_map<(m, n) -> (n)>}>
  return
}

// -----

!span = !tileflow.span<global f32 [N]>
func.func @view(%a: !span) {
  // expected-error @+1 {{fill value is 'i32', not 'f32'}}
  %v = tileflow.view %a : tensor<i1, {base = !span,
    shape = affine_map<() -> (4)>, origin = affine_map<(i) -> (i)>, fill = 1 : i32}>
  return
}

// -----

!span = !tileflow.span<global f32 [N]>
func.func @view(%a: !span) {
  // expected-error @+1 {{needs 1 parameters for its type, but has 0}}
  %v = tileflow.view %a : tensor<i1, {base = !span,
    shape = affine_map<()[p] -> (p)>, origin = affine_map<(i) -> (i)>, parameter}>
  return
}
