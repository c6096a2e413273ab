//===- Mutator.cpp - Mutations that tend to keep a text parsable ----------===//
//
// Most changes to bytes end at a syntax error. Changes to words and statements
// reach what lies behind the parser.
//
//===----------------------------------------------------------------------===//

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t maxSize);

using Pieces = std::vector<std::string_view>;

static constexpr std::string_view kNumbers[] = {"0",
                                                "1",
                                                "-1",
                                                "3",
                                                "8",
                                                "257",
                                                "65536",
                                                "2147483647",
                                                "4294967296",
                                                "9223372036854775807",
                                                "0.5",
                                                "1e999",
                                                "-9223372036854775807"};

static Pieces findWords(std::string_view text) {
  auto isLetter = [](unsigned char c) { return std::isalnum(c) || c == '_'; };
  Pieces words;
  for (const auto *end = text.begin(); end != text.end();) {
    const auto *begin = std::find_if(end, text.end(), isLetter);
    end = std::find_if_not(begin, text.end(), isLetter);
    words.emplace_back(begin, end);
  }
  return words;
}

/// What stands between any two neighbouring `separators`, with the second.
static Pieces split(std::string_view text, std::string_view separators) {
  Pieces pieces;
  while (!text.empty()) {
    size_t last = std::min(text.find_first_of(separators), text.size() - 1);
    pieces.push_back(text.substr(0, last + 1));
    text.remove_prefix(last + 1);
  }
  return pieces;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                          size_t maxSize, unsigned seed) {
  std::minstd_rand random(seed);
  auto pick = [&](const auto &from) {
    return from[random() % std::size(from)];
  };
  if (size == 0 || random() % 2)
    return LLVMFuzzerMutate(data, size, maxSize);

  std::string text(data, data + size);
  unsigned kind = random() % 4;
  Pieces pieces = kind < 2 ? findWords(text) : split(text, ",;\n");
  std::string_view old = pick(pieces);
  std::string replacement(kind == 0 ? pick(kNumbers) : pick(pieces));
  if (kind == 3)
    replacement = random() % 2 ? replacement.append(old) : "";
  text.replace(old.data() - text.data(), old.size(), replacement);
  return text.copy(reinterpret_cast<char *>(data), maxSize);
}
