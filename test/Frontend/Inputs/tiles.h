#pragma once

#ifdef TILE_ROWS
#error included twice
#endif
#define TILE_ROWS 48
