// The kernels as a Python module. _kernels.pyi lists what it offers.
#define PY_SSIZE_T_CLEAN
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "batch.h"
#include "bpe.h"
#include "decoder.h"
#include "unigram.h"
#include "wordpiece.h"

namespace py = pybind11;
using namespace pybind11::literals;

namespace tokplug {
namespace {

py::object own(PyObject* object) {
  if (!object) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

// Lets a kernel call Python from any thread. `call` returns a new reference, as the C API does.
//
// At exit, Python ends a daemon thread in the middle of such a call by unwinding its stack. A destructor that touched
// Python then would abort the process, so none may be waiting: neither py::gil_scoped_acquire's nor an argument's.
template <class Result, class Invoke>
Result call_python(Invoke call) {
  const PyGILState_STATE state = PyGILState_Ensure();
  try {
    Result result = own(call()).template cast<Result>();
    PyGILState_Release(state);
    return result;
  } catch (const std::exception&) {
    PyGILState_Release(state);
    throw;
  }
}

std::function<std::string(uint32_t)> wrap_fetch(py::function fetch) {
  return [fetch](uint32_t first_code) {
    return call_python<std::string>([&] { return PyObject_CallFunction(fetch.ptr(), "I", first_code); });
  };
}

TableNormalizer::Ask wrap_ask(py::function ask) {
  return [ask](Bytes text, bool aligned) {
    return call_python<std::vector<uint32_t>>([&] {
      const auto size = static_cast<Py_ssize_t>(text.size());
      return PyObject_CallFunction(ask.ptr(), "s#O", text.data(), size, aligned ? Py_True : Py_False);
    });
  };
}

CodePoints read_string(PyObject* text) {
  if (!PyUnicode_Check(text)) throw py::type_error("A text must be a str.");
  const Py_ssize_t length = PyUnicode_GetLength(text);  // before Python 3.12, this also makes the string ready
  if (length < 0) throw py::error_already_set();
  return {PyUnicode_DATA(text), static_cast<size_t>(length), static_cast<int>(PyUnicode_KIND(text)),
          PyUnicode_IS_ASCII(text) != 0};
}

// A Pipeline with its caches.
class Kernel {
 public:
  Kernel(std::shared_ptr<CharacterClasses> classes, std::vector<AddedToken> raw_tokens, Normalization normalization,
         std::vector<AddedToken> normalized_tokens, PreTokenization pre_tokenization, std::shared_ptr<Model> model,
         uint32_t verbatim_id, Bytes likely_chunks)
      : pipeline_(classes, std::move(raw_tokens), std::move(normalization), std::move(normalized_tokens),
                  std::move(pre_tokenization), model, verbatim_id) {
    likely_chunks_.append(likely_chunks);
    warm_up<false>(id_cache_);
  }

  // The tuple keeps the strings alive while the GIL is released.
  py::tuple encode(const py::tuple& texts, bool aligned, bool split_special_tokens, size_t most_threads) {
    std::vector<CodePoints> strings;
    strings.reserve(texts.size());
    for (const py::handle text : texts) strings.push_back(read_string(text.ptr()));
    const std::vector<Task> tasks = run(strings, aligned, split_special_tokens, most_threads);

    const size_t fields = aligned ? 4 : 1;
    size_t total = 0;
    for (const Task& task : tasks) total += task.tokens.values.size() / fields;
    py::array_t<int64_t> values({fields, total});
    py::array_t<int64_t> bounds(strings.size() + 1);
    py::dict verbatim;

    int64_t* const first_field = values.mutable_data();
    int64_t* bound = bounds.mutable_data();
    *bound++ = 0;
    size_t done = 0;
    for (const Task& task : tasks) {
      const std::span<const uint32_t> source = task.tokens.values.from(0);
      const size_t count = source.size() / fields;
      if (aligned) {
        for (size_t index = 0; index < source.size(); ++index)
          first_field[index % 4 * total + done + index / 4] = source[index];
      } else {
        std::copy(source.begin(), source.end(), first_field + done);
      }
      for (const size_t end : task.token_ends) *bound++ = done + end;
      for (const auto& [index, string] : task.tokens.verbatim) verbatim[py::int_(done + index)] = py::str(string);
      done += count;
    }
    return py::make_tuple(values, bounds, verbatim);
  }

  py::object encode_one(py::handle text, bool split_special_tokens) {
    const CodePoints string = read_string(text.ptr());
    const std::vector<Task> tasks = run({&string, 1}, false, split_special_tokens, 1);
    const std::span<const uint32_t> ids = tasks.front().tokens.values.from(0);
    py::object list = own(PyList_New(ids.size()));
    for (size_t index = 0; index < ids.size(); ++index)
      PyList_SET_ITEM(list.ptr(), index, int_of(ids[index]).release().ptr());
    return list;
  }

  size_t cache_bytes() const {
    const auto& normalizer = pipeline_.normalization.table;
    return id_cache_.bytes() + aligned_cache_.bytes() + (normalizer ? normalizer->cluster_cache().bytes() : 0);
  }

 private:
  // Taking the GIL back from a busy thread can take milliseconds, which is not worth it for a few microseconds.
  static constexpr size_t kMostCharactersUnderGil = 2048;

  static constexpr size_t kCharactersPerNewWord = 16;

  template <bool kAligned>
  void warm_up(Cache& cache) {
    const Bytes chunks(likely_chunks_.data(), likely_chunks_.size());
    const size_t count = std::count(chunks.begin(), chunks.end(), '\xFF');
    const Call call{pipeline_, cache.table_for(2 * count), nullptr, false};
    Tokens unused;
    Encoder<kAligned>(call, unused).warm_up(chunks);
  }

  std::vector<Task> run(std::span<const CodePoints> strings, bool aligned, bool split_special_tokens,
                        size_t most_threads) {
    std::vector<Task> tasks = divide_into_tasks(strings);
    size_t characters = 0;
    for (const Task& task : tasks) characters += task.characters;
    const auto& normalizer = pipeline_.normalization.table;
    if (aligned && aligned_cache_.bytes() == 0) warm_up<true>(aligned_cache_);
    const size_t new_words = characters / kCharactersPerNewWord;
    const Call call{pipeline_, (aligned ? aligned_cache_ : id_cache_).table_for(new_words),
                    normalizer ? normalizer->cluster_cache().table_for(new_words / 64) : nullptr, split_special_tokens};

    // Not py::gil_scoped_release: at exit, Python ends a daemon thread that takes the GIL, and within a destructor
    // that aborts the process.
    PyThreadState* const state = characters > kMostCharactersUnderGil ? PyEval_SaveThread() : nullptr;
    run_tasks(call, tasks, aligned, most_threads);
    if (state) PyEval_RestoreThread(state);

    for (const Task& task : tasks) {
      if (task.error) std::rethrow_exception(task.error);
    }
    return tasks;
  }

  // Sharing one object for each id is several times as fast as making and freeing one for each token.
  py::object int_of(uint32_t id) {
    if (id >= ints_.size()) ints_.resize(id + 1);
    if (!ints_[id]) ints_[id] = own(PyLong_FromUnsignedLong(id));
    return ints_[id];
  }

  const Pipeline pipeline_;
  Buffer<char> likely_chunks_;
  Cache id_cache_{1 << 19};
  Cache aligned_cache_{1 << 19};
  std::vector<py::object> ints_;
};

// Returns None unless the row is a list or tuple of plain ints that can be ids.
py::object decode_row(const Decoder& decoder, py::handle row, bool skip_special_tokens) {
  if (!PyList_CheckExact(row.ptr()) && !PyTuple_CheckExact(row.ptr())) return py::none();
  const std::span<PyObject*> items(PySequence_Fast_ITEMS(row.ptr()), PySequence_Fast_GET_SIZE(row.ptr()));
  Buffer<uint32_t> memory;
  const std::span<uint32_t> ids = memory.reset(items.size());
  for (size_t index = 0; index < items.size(); ++index) {
    int overflow;
    const long long id = PyLong_CheckExact(items[index]) ? PyLong_AsLongLongAndOverflow(items[index], &overflow) : -1;
    if (id < 0 || id > UINT32_MAX) return py::none();
    ids[index] = static_cast<uint32_t>(id);
  }
  Buffer<char> text;
  text.make_room(6 * ids.size());
  const Bytes bytes = decoder.decode(ids, skip_special_tokens, text);
  return own(PyUnicode_DecodeUTF8(bytes.data(), bytes.size(), "replace"));
}

void define_models(py::module_& module) {
  module.attr("NO_ID") = kNone;
  py::class_<Model, std::shared_ptr<Model>>(module, "Model");
  module.def(
      "byte_bpe",
      [](const Vocabulary& vocabulary, const std::vector<Merge>& merges, bool ignore_merges) -> std::shared_ptr<Model> {
        return std::make_shared<ByteBpe>(vocabulary, merges, ignore_merges);
      },
      "vocabulary"_a, "merges"_a, "ignore_merges"_a);
  module.def(
      "character_bpe",
      [](const Vocabulary& vocabulary, const std::vector<Merge>& merges, bool ignore_merges, uint32_t unknown_id,
         bool fuse_unknown, std::vector<uint32_t> byte_ids, Bytes suffix) -> std::shared_ptr<Model> {
        const CharacterBpe::Unknown unknown{unknown_id, fuse_unknown, ByteFallback(std::move(byte_ids))};
        return std::make_shared<CharacterBpe>(vocabulary, merges, ignore_merges, unknown, suffix);
      },
      "vocabulary"_a, "merges"_a, "ignore_merges"_a, "unknown_id"_a, "fuse_unknown"_a, "byte_ids"_a, "suffix"_a);
  module.def(
      "wordpiece",
      [](const Vocabulary& vocabulary, uint32_t unknown_id, Bytes prefix,
         size_t max_characters) -> std::shared_ptr<Model> {
        return std::make_shared<WordPiece>(vocabulary, unknown_id, prefix, max_characters);
      },
      "vocabulary"_a, "unknown_id"_a, "prefix"_a, "max_characters"_a);
  module.def(
      "unigram",
      [](const Vocabulary& vocabulary, const std::vector<double>& scores, uint32_t unknown_id,
         std::vector<uint32_t> byte_ids) -> std::shared_ptr<Model> {
        return std::make_shared<Unigram>(vocabulary, scores, unknown_id, ByteFallback(std::move(byte_ids)));
      },
      "vocabulary"_a, "scores"_a, "unknown_id"_a, "byte_ids"_a);
}

void define_steps(py::module_& module) {
  module.attr("BLOCK_SIZE") = kBlockSize;
  py::class_<CharacterClasses, std::shared_ptr<CharacterClasses>>(module, "CharacterClasses")
      .def(py::init([](py::function fetch) { return std::make_shared<CharacterClasses>(wrap_fetch(fetch)); }));
  py::class_<TableNormalizer, std::shared_ptr<TableNormalizer>>(module, "TableNormalizer")
      .def(py::init([](py::function fetch, py::function ask) {
        return std::make_shared<TableNormalizer>(wrap_fetch(fetch), wrap_ask(ask));
      }));
  py::class_<AddedToken>(module, "AddedToken")
      .def(py::init<std::string, uint32_t, bool, bool, bool, bool>(), "pattern"_a, "id"_a, "single_word"_a, "lstrip"_a,
           "rstrip"_a, "special"_a);
  py::class_<Normalization>(module, "Normalization")
      .def(py::init<std::shared_ptr<TableNormalizer>, bool, std::string, bool>(), "table"_a, "strips_right"_a,
           "collapsed_spaces"_a, "prepends_space"_a);

  py::enum_<Pattern>(module, "Pattern")
      .value("WHOLE", Pattern::kWhole)
      .value("GPT2", Pattern::kGpt2)
      .value("DIGITS_THEN_GPT2", Pattern::kDigitsThenGpt2)
      .value("LLAMA3", Pattern::kLlama3)
      .value("QWEN", Pattern::kQwen)
      .value("O200K", Pattern::kO200k)
      .value("TEKKEN", Pattern::kTekken)
      .value("BERT", Pattern::kBert)
      .value("WHITESPACE", Pattern::kWhitespace)
      .value("WHITESPACE_SPLIT", Pattern::kWhitespaceSplit)
      .value("WORDS_WITH_SPACE", Pattern::kWordsWithSpace);
  py::enum_<PrefixSpace>(module, "PrefixSpace")
      .value("NEVER", PrefixSpace::kNever)
      .value("FIRST_SEGMENT", PrefixSpace::kFirstSegment)
      .value("EACH_SEGMENT", PrefixSpace::kEachSegment)
      .value("EACH_WORD", PrefixSpace::kEachWord);
  py::class_<PreTokenization>(module, "PreTokenization")
      .def(py::init<Pattern, PrefixSpace, std::string, bool, std::string, std::string, std::u32string>(), "pattern"_a,
           "prefix_space"_a, "space_mark"_a, "splits_at_mark"_a, "boundary"_a, "cuts"_a, "no_cut_after"_a);
}

}  // namespace

PYBIND11_MODULE(_kernels, module) {
  define_models(module);
  define_steps(module);
  py::class_<Kernel>(module, "Kernel")
      .def(py::init<std::shared_ptr<CharacterClasses>, std::vector<AddedToken>, Normalization, std::vector<AddedToken>,
                    PreTokenization, std::shared_ptr<Model>, uint32_t, Bytes>(),
           "classes"_a, "raw_tokens"_a, "normalization"_a, "normalized_tokens"_a, "pre_tokenization"_a, "model"_a,
           "verbatim_id"_a, "likely_chunks"_a)
      .def("encode", &Kernel::encode)
      .def("encode_one", &Kernel::encode_one)
      .def_property_readonly("cache_bytes", &Kernel::cache_bytes);
  py::class_<Decoder>(module, "Decoder")
      .def(py::init<const std::vector<std::string>&, const std::vector<std::string>&, Bytes, bool>(), "pieces"_a,
           "first_pieces"_a, "flags"_a, "strips_space"_a)
      .def("decode", &decode_row);
}

}  // namespace tokplug
