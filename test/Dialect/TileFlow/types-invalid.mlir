// RUN: croq-opt --split-input-file --verify-diagnostics %s

// expected-error @below {{expected integer value}}
// expected-error @below {{failed to parse TileFlow_IndexTupleType parameter 'rank'}}
func.func private @f(!tileflow.tuple<N>)

// -----

// expected-error @below {{expected one of [host, global, shared, local, register] for where a span lives, got: texture}}
func.func private @f(!tileflow.span<texture f32 [4]>)

// -----

// expected-error @below {{a span cannot hold 'i4'}}
func.func private @f(!tileflow.span<global i4 [4]>)

// -----

// expected-error @below {{a span cannot hold 'si32'}}
func.func private @f(!tileflow.span<global si32 [4]>)

// -----

// expected-error @below {{a span cannot hold 'index'}}
func.func private @f(!tileflow.span<global index [4]>)

// -----

// expected-error @below {{an extent cannot be negative, but one is -1}}
func.func private @f(!tileflow.span<global f32 [-1]>)

// -----

// expected-error @below {{this value is out of range}}
func.func private @f(!tileflow.span<global f32 [-9223372036854775808]>)

// -----

// expected-error @below {{a span has at most 8 dimensions, not 9}}
func.func private @f(!tileflow.span<global f32 [1, 1, 1, 1, 1, 1, 1, 1, 1]>)

// -----

// expected-error @below {{a span has at most 2^48 elements}}
func.func private @f(!tileflow.span<global f32 [4294967296, 4294967296]>)

// -----

// expected-error @below {{expected 2 strides, one for each dimension, but got 1}}
func.func private @f(!tileflow.span<global f32 [4, 8], strides [1]>)

// -----

// expected-error @below {{an alignment is a power of two, not 12}}
func.func private @f(!tileflow.span<global f32 [4], align 12>)

// -----

// expected-error @below {{invalid kind of type specified}}
func.func private @f(!tileflow.partition_view<f32, tile [4]>)

// -----

// expected-error @below {{a tile of global f32 [4, 8] needs 2 extents, but has 1}}
func.func private @f(!tileflow.partition_view<!tileflow.span<global f32 [4, 8]>, tile [4]>)

// -----

// expected-error @below {{this view has no 'step'}}
func.func private @f(!tileflow.partition_view<!tileflow.span<global f32 [4, 8]>, tile [4, 4], step [1, 1]>)

// -----

// expected-error @below {{the fill value must be a constant of type 'f32', not 0 : i32}}
func.func private @f(!tileflow.partition_view<!tileflow.span<global f32 [4, 8]>, tile [4, 4], fill 0 : i32>)

// -----

// expected-error @below {{views of a fragment are not supported}}
func.func private @f(!tileflow.partition_view<!tileflow.span<register f32 [4, 8]>, tile [4, 4]>)

// -----

// expected-error @below {{'step' needs 2 values, one for each dimension of the tile, but has 1}}
func.func private @f(!tileflow.strided_view<!tileflow.span<global f32 [4, 8]>, tile [4, 4], step [1]>)

// -----

// expected-error @below {{a view has a step or an overlap, not both}}
func.func private @f(!tileflow.strided_view<!tileflow.span<global f32 [4, 8]>, tile [4, 4], step [1, 1], overlap [1, 1]>)

// -----

// expected-error @below {{a tile's extent must be at least 1, but is 0 in dimension 1}}
func.func private @f(!tileflow.strided_view<!tileflow.span<global f32 [4, 8]>, tile [4, 0]>)

// -----

// expected-error @below {{a step must be at least 1, but is 0 in dimension 0}}
func.func private @f(!tileflow.strided_view<!tileflow.span<global f32 [4, 8]>, tile [4, 4], step [0, 1]>)

// -----

// expected-error @below {{an overlap must be below the tile: the tile minus the overlap must be at least 1, but is 0 in dimension 1}}
func.func private @f(!tileflow.strided_view<!tileflow.span<global f32 [4, 8]>, tile [4, 4], overlap [1, 4]>)

// -----

// expected-error @below {{a halo must be at least 0, but is -1 in dimension 1}}
func.func private @f(!tileflow.strided_view<!tileflow.span<global f32 [4, 8]>, tile [4, 4], low [0, -1]>)

// -----

// expected-error @below {{the value 9223372036854775807 in 'halo' is out of range}}
func.func private @f(!tileflow.strided_view<!tileflow.span<global f32 [4, 8]>, tile [4, 4], high [0, 9223372036854775807]>)

// -----

// expected-error @below {{a dilation must be at least 1, but is 0 in dimension 0}}
func.func private @f(!tileflow.strided_view<!tileflow.span<global f32 [4, 8]>, tile [4, 4], dilate [0, 1]>)

// -----

// expected-error @below {{a dilated tile reaches over at most 2^48 elements}}
func.func private @f(!tileflow.strided_view<!tileflow.span<global f32 [4, 8]>, tile [4, 4], dilate [281474976710656, 1]>)

// -----

// expected-error @below {{the order [1, 1] is not a permutation of 0 to 1}}
func.func private @f(!tileflow.strided_view<!tileflow.span<global f32 [4, 8]>, tile [4, 4], order [1, 1]>)

// -----

// expected-error @below {{a view has a fill value or a border, not both}}
func.func private @f(!tileflow.strided_view<!tileflow.span<global f32 [4, 8]>, tile [4, 4], fill 0.0 : f32, border wrap>)

// -----

// expected-error @below {{a window with strides needs a base of rank 1, and takes no order}}
func.func private @f(!tileflow.window_view<!tileflow.span<global f32 [4, 8]>, tile [2, 3], strides [8, 1]>)

// -----

// expected-error @below {{a window's stride cannot be negative, but one is -1}}
func.func private @f(!tileflow.window_view<!tileflow.span<global f32 [8]>, tile [2, 3], strides [8, -1]>)

// -----

// expected-error @below {{the order [0, 2] is not a permutation of 0 to 1}}
func.func private @f(!tileflow.window_view<!tileflow.span<global f32 [4, 8]>, tile [2, 3], order [0, 2]>)

// -----

// expected-error @below {{expected ::croq::tileflow::Engine to be one of: dma, tma_load, tma_store, mma}}
// expected-error @below {{failed to parse TileFlow_FutureType parameter 'engine'}}
func.func private @f(!tileflow.future<copy, !tileflow.span<shared f32 [4, 8]>>)

// -----

// expected-error @below {{invalid kind of type specified}}
// expected-error @below {{failed to parse TileFlow_FutureType parameter 'dataType'}}
func.func private @f(!tileflow.future<dma, f32>)

// -----

// expected-error @below {{an event array has 1 to 64 slots, not 0}}
func.func private @f(!tileflow.event<0>)

// -----

// expected-error @below {{an event array has 1 to 64 slots, not 65}}
func.func private @f(!tileflow.event<65>)
