// Every attribute, on its own and where the dialect gives it a meaning.
// RUN: %{round-trip}

module attributes {tileflow.version = 1 : i64} {
  func.func private @pipelines() attributes {a = #tileflow.pipeline<ring, 3>, b = #tileflow.pipeline<simplex>, c = #tileflow.pipeline<duplex>}
  func.func private @teams() attributes {a = #tileflow.team<>, b = #tileflow.team<width = 128, first = 32, size = 64, others = true>}
  func.func private @digits() attributes {a = #tileflow.digit<8, thread * 4, dim 0 * 1>, b = #tileflow.digit<2, register * 1, dim -1 * 1>}
  func.func private @layouts() attributes {a = #tileflow.layout<[]>, b = #tileflow.layout<[<64, offset * 1, dim 1 * 1>, <8, offset * 64, dim 0 * 1>], swizzle 128>}
  module attributes {tileflow.arch = "sm_86", tileflow.stage = "checked"} {
    func.func private @spans(!tileflow.span<global f32 [4, 8]> {tileflow.name = "a"}, !tileflow.span<global f32 [4, 8]> {tileflow.in_place = array<i64: 0>, tileflow.written})
    func.func private @scalars(i32 {tileflow.unsigned}, !llvm.ptr {tileflow.tensor_map}) -> (i8 {tileflow.unsigned})
  }
}
