// RUN: croq-opt --split-input-file --verify-diagnostics %s

func.func @f(%a: !tileflow.span<global f32 [8]>) {
  %v = tileflow.future.variable "v"
  // expected-error @below {{must directly follow the transfer that it names}}
  tileflow.future.assign %v, %a : !tileflow.span<global f32 [8]>
  return
}

// -----

func.func @f(%i: index, %x: i32, %a: !tileflow.span<global i32 [8]>) {
  // expected-error @below {{takes an expected value only for an exchange}}
  %old = tileflow.atomic add %x, %a[%i] if %x : !tileflow.span<global i32 [8]>
  return
}

// -----

func.func @f() {
  // expected-error @below {{keeps its events in global or local memory}}
  %e = tileflow.event.counters shared "e" arrivals 1 : !tileflow.event<1>
  return
}
