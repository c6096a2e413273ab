//===- Error.cpp - Raising and wording errors -----------------------------===//

#include "Error.h"

#include <charconv>

std::string croq::runtime::formatMessage(std::string_view format,
                                         std::span<const int64_t> values) {
  std::string message;
  const char *end = format.data() + format.size();
  for (const char *next = format.data(); next != end;) {
    char character = *next++;
    if (character == '{' && next != end) {
      size_t index = 0;
      auto [close, error] = std::from_chars(next, end, index);
      if (error == std::errc() && close != end && *close == '}' &&
          index < values.size()) {
        message += std::to_string(values[index]);
        next = close + 1;
        continue;
      }
      if (*next == '{')
        ++next;
    }
    message += character;
  }
  return message;
}
