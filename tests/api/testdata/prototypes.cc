// Compiles only if each of our prototypes is called as TensorFlow's own is.
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <type_traits>

namespace ours {
#include "api.h"
}

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/c_api_experimental.h"
#include "tensorflow/c/eager/c_api.h"
#include "tensorflow/c/eager/c_api_experimental.h"

// Plain drops what a call does not depend on: const, an enum's name, and void* against char*.
template <class T, bool = std::is_enum_v<T>> struct Plain { using type = T; };
template <class T> struct Plain<T, true> { using type = std::make_signed_t<std::underlying_type_t<T>>; };
template <class T> using plain = typename Plain<std::remove_const_t<T>>::type;
template <> struct Plain<void> { using type = char; };
template <class T> struct Plain<T*, false> { using type = plain<T>*; };
template <class R, class... A> struct Plain<R(A...), false> { using type = plain<R>(plain<A>...); };

// The second pick serves a name that C++ overloads.
template <class Ours> struct Like {
  template <class Theirs> static plain<Theirs>* pick(Theirs*);
  static plain<Ours>* pick(Ours*);
};

#define TFG_FUNCTION(result, name, parameters, arguments) \
  static_assert(std::is_same_v<decltype(Like<result parameters>::pick(name)), plain<result parameters>*>, #name " differs");
#include "functions.h"

#define SAME_SIZE(type) static_assert(sizeof(ours::type) == sizeof(type) && alignof(ours::type) == alignof(type))
#define SAME_FIELD(type, field) static_assert(offsetof(ours::type, field) == offsetof(type, field))
SAME_SIZE(TF_TString);
SAME_SIZE(TF_Buffer);
SAME_FIELD(TF_Buffer, data);
SAME_FIELD(TF_Buffer, length);
SAME_SIZE(TF_Output);
SAME_FIELD(TF_Output, oper);
SAME_FIELD(TF_Output, index);

// Our C code spells these as numbers, and takes zeros for an empty string.
static_assert(TF_OK == 0 && TF_INVALID_ARGUMENT == 3 && TF_RESOURCE_EXHAUSTED == 8 && TF_STRING == 7 && TF_TSTR_SMALL == 0);
