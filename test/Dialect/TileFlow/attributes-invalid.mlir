// RUN: croq-opt --split-input-file --verify-diagnostics %s

// expected-error @below {{a pipeline has 1 to 64 buffers, not 0}}
func.func private @f() attributes {a = #tileflow.pipeline<ring>}

// -----

// expected-error @below {{a pipeline has 1 to 64 buffers, not 65}}
func.func private @f() attributes {a = #tileflow.pipeline<ring, 65>}

// -----

// expected-error @below {{a simplex pipeline takes no number of buffers}}
func.func private @f() attributes {a = #tileflow.pipeline<simplex, 3>}

// -----

// expected-error @below {{a team of 32 threads from 16 does not fit a run of 32}}
func.func private @f() attributes {a = #tileflow.team<width = 32, first = 16, size = 32>}

// -----

// expected-error @below {{a team of 0 threads from 0 does not fit a run of 2048}}
func.func private @f() attributes {a = #tileflow.team<width = 2048>}

// -----

// expected-error @below {{a digit's size and strides must be positive and fit 32 bits}}
func.func private @f() attributes {a = #tileflow.digit<0, thread * 1, dim 0 * 1>}

// -----

// expected-error @below {{a digit's dimension must be -1 to 7, not 8}}
func.func private @f() attributes {a = #tileflow.digit<2, thread * 1, dim 8 * 1>}

// -----

// expected-error @below {{a swizzle is 32, 64 or 128 bytes, not 16}}
func.func private @f() attributes {a = #tileflow.layout<[], swizzle 16>}

// -----

// expected-error @below {{this IR has tileflow version 2, but this build reads versions 1 to 1}}
module attributes {tileflow.version = 2} {}

// -----

// expected-error @below {{this IR has tileflow version 0, but this build reads versions 1 to 1}}
module attributes {tileflow.version = 0} {}

// -----

// expected-error @below {{"tileflow.version" must be an i64}}
module attributes {tileflow.version = "1"} {}

// -----

// expected-error @below {{unknown architecture 'sm_70'; expected one of sm_80, sm_86, sm_89, sm_90a}}
module attributes {tileflow.arch = "sm_70"} {}

// -----

// expected-error @below {{"tileflow.stage" must be a string}}
module attributes {tileflow.stage = 1} {}

// -----

// expected-error @below {{argument 0 has an unknown or ill-typed attribute "tileflow.name"}}
func.func private @f(!tileflow.span<global f32 [4, 8]> {tileflow.name = 1})

// -----

// expected-error @below {{argument 0 has an unknown or ill-typed attribute "tileflow.unknown"}}
func.func private @f(!tileflow.span<global f32 [4, 8]> {tileflow.unknown})

// -----

// expected-error @below {{"tileflow.in_place" needs argument 1 to be a span}}
func.func private @f(!tileflow.span<global f32 [4, 8]> {tileflow.in_place = array<i64: 1>})

// -----

// expected-error @below {{"tileflow.in_place" needs argument 1 to be a span}}
func.func private @f(!tileflow.span<global f32 [4, 8]> {tileflow.in_place = array<i64: 1>}, i32)

// -----

// expected-error @below {{"tileflow.written" needs argument 0 to be a span}}
func.func private @f(i32 {tileflow.written})
