#define FORMULA(a, x, y) ((a) * (x) + (y))
