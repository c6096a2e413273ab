// RUN: croq-opt --tileflow-check-futures --verify-diagnostics %s

!global = !tileflow.span<global f32 [8]>
!shared = !tileflow.span<shared f32 [8]>
!future = !tileflow.future<dma, !shared>

func.func @other_slot_and_reads(%a: !global, %i: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  tileflow.parallel block (%b) in (%c1) {
    %ring = tileflow.alloc : !tileflow.span<shared f32 [2, 8]>
    %first = tileflow.slice %ring[%c0] : !tileflow.span<shared f32 [2, 8]>
    %second = tileflow.slice %ring[%c1] : !tileflow.span<shared f32 [2, 8]>
    %f = tileflow.dma.copy %a to %first : !global, !shared -> !future
    tileflow.dma.copy %a to %second : !global, !shared
    tileflow.wait %f : !future
  }
  return
}

func.func @consumed_once(%a: !global, %n: index) {
  tileflow.parallel block (%b) in (%n) {
    %s = tileflow.alloc : !shared
    // expected-error @below {{nothing waits for this asynchronous operation}}
    %never = tileflow.dma.copy %a to %s : !global, !shared -> !future

    %twice = tileflow.dma.copy %a to %s : !global, !shared -> !future
    // expected-note @below {{it is also consumed here}}
    tileflow.wait %twice : !future
    // expected-error @below {{this future is consumed twice}}
    tileflow.wait %twice : !future

    // expected-note @below {{the operation starts here}}
    %looped = tileflow.dma.copy %a to %s : !global, !shared -> !future
    tileflow.foreach (%i) in (%n) {
      // expected-error @below {{cannot be in a loop or under a condition}}
      tileflow.wait %looped : !future
    }
  }
  return
}

func.func @touched_in_flight(%a: !global {tileflow.name = "a"}, %n: index, %x: f32) {
  tileflow.parallel block (%b) in (%n) {
    %s = tileflow.alloc "s" : !shared
    // expected-note @below {{the operation starts here}}
    %f = tileflow.dma.copy %a to %s : !global, !shared -> !future
    // expected-error @below {{'s' is read while an asynchronous operation may still write it}}
    %early = tileflow.load %s[%b] : !shared
    tileflow.wait %f : !future

    // expected-note @below {{the operation starts here}}
    %g = tileflow.dma.copy %a to %s : !global, !shared -> !future
    // expected-error @below {{'a' is written while an asynchronous operation may still read it}}
    tileflow.store %x, %a[%b] : !global
    tileflow.wait %g : !future
  }
  return
}
