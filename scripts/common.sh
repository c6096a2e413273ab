# Set-up that the scripts share. Each step does nothing if it is already done.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
python=$venv/bin/python
export PYTHONPATH=$root/build/python

fail() {
  echo "error: $*" >&2
  exit 1
}

# install_packages DEBIAN-PACKAGE...
install_packages() {
  # Other systems bring their own tools, and CMake names any that is missing.
  command -v dpkg-query >/dev/null || return 0
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# install_requirements NAME: installs requirements/NAME.txt in .venv.
install_requirements() {
  local stamp=$venv/installed-$1 wanted
  wanted=$(cat "$root"/requirements/*.txt | cksum)
  [[ -x $python && -f $stamp && $(<"$stamp") == "$wanted" ]] && return 0
  install_packages ca-certificates python3 python3-venv
  "$python" -m pip --version &>/dev/null || python3 -m venv --clear "$venv"
  echo "Installing requirements/$1.txt in .venv" >&2
  "$python" -m pip install -q --disable-pip-version-check -r "$root/requirements/$1.txt"
  echo "$wanted" >"$stamp"
}

# Sets `cuda` to the first toolkit whose ptxas knows Hopper, or else installs one.
find_cuda() {
  local on_path
  on_path=$(command -v ptxas) && on_path=$(dirname "$(realpath "$on_path")")/..
  for cuda in "${CUDA_HOME:-}" "${CUDA_PATH:-}" "$on_path" /usr/local/cuda; do
    [[ -n $cuda && -f $cuda/nvvm/libdevice/libdevice.10.bc &&
      $("$cuda/bin/ptxas" --help 2>/dev/null) == *sm_90a* ]] && return 0
  done
  install_requirements cuda
  cuda=$("$python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/nvidia/cu13
}

configure() {
  install_packages ccache clang-22 cmake g++ libmlir-22-dev libzstd1 lld-22 llvm-22-dev \
    llvm-22-tools mlir-22-tools ninja-build python3-dev zlib1g-dev
  install_requirements build
  find_cuda
  cuda=$(realpath "$cuda")
  cmake -S "$root" --preset default --log-level=WARNING -DCROQ_RUNTIME_ONLY=OFF \
    -DCROQ_PYTHON="$python" \
    -DCROQ_PTXAS="${CROQ_PTXAS:-$cuda/bin/ptxas}" \
    -DCROQ_LIBDEVICE="${CROQ_LIBDEVICE:-$cuda/nvvm/libdevice/libdevice.10.bc}" >/dev/null
}

# build [TARGET...]
build() {
  configure
  ninja -C "$root/build" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@"
}
