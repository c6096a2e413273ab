extern "C" int vprintf(const char *format, void *arguments);
extern "C" void __assertfail(const char *message, const char *file,
                             unsigned line, const char *function,
                             unsigned long characterSize);

extern "C" [[clang::nvptx_kernel]] void run() {
  int block = __nvvm_read_ptx_sreg_ctaid_x();
  int thread = __nvvm_read_ptx_sreg_tid_x();
  struct {
    int block, thread;
    long long wide;
    double fraction;
    unsigned mask;
    const char *text;
    int letter;
  } arguments = {block, thread, -(1LL << 33), thread / 4.0, 255, "é", 'x'};
  vprintf("%d.%02d %lld %.2f %x %s %c%%\n", &arguments);
  if (block >= 2)
    __assertfail("block < 2", "print.cpp", 7, "run", 1);
}
