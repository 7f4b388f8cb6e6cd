// Turning the rows of a flat array into Python lists. lists.py has the same in plain Python.
//
// Making an int for each token, and freeing it later, would take longer than tokenizing. So the lists share their
// items, which is safe because ints and tuples never change. The GIL guards the tables that hold them.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace py = pybind11;

namespace {

using Ints = py::array_t<int64_t, py::array::c_style | py::array::forcecast>;

PyObject* check(PyObject* object) {
  if (!object) throw py::error_already_set();
  return object;
}

void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
#endif
}

class SharedInts {
 public:
  // Returns a new reference.
  PyObject* get(int64_t value) {
    return Py_NewRef(static_cast<uint64_t>(value) < small_.size() ? small_[value] : make(value));
  }

  // An int is reached in two steps, each of which tends to miss the processor's caches. These start them early.
  void prefetch_pointer(uint64_t value) const {
    if (value < small_.size()) prefetch(&small_[value]);
  }
  void prefetch_object(uint64_t value) const {
    if (value < small_.size()) prefetch(small_[value]);
  }

 private:
  static constexpr int64_t kMostSmall = 1 << 18;
  static constexpr int kSlotBits = 14;

  // The small ints are all kept. A large one, such as a packed word, keeps its slot until another takes it.
  PyObject* make(int64_t value) {
    if (0 <= value && value < kMostSmall) {
      while (small_.size() <= static_cast<size_t>(value)) small_.push_back(check(PyLong_FromSize_t(small_.size())));
      return small_[value];
    }
    Slot& slot = large_[static_cast<uint64_t>(value) * 0x9E3779B97F4A7C15 >> (64 - kSlotBits)];
    if (slot.value != value) {
      PyObject* const object = check(PyLong_FromLongLong(value));
      Py_XDECREF(slot.object);
      slot = {value, object};
    }
    return slot.object;
  }

  struct Slot {
    int64_t value;
    PyObject* object;
  };
  std::vector<PyObject*> small_;
  std::vector<Slot> large_{1 << kSlotBits};
};

SharedInts shared_ints;

// Returns a new reference to the tuple (start, end). Those of short tokens near the start of a text are shared.
PyObject* get_span(int64_t start, int64_t end) {
  constexpr uint64_t kMostStarts = 1024;
  constexpr uint64_t kMostLengths = 16;
  static std::vector<PyObject*> shared(kMostStarts * kMostLengths);
  const uint64_t length = static_cast<uint64_t>(end) - static_cast<uint64_t>(start);
  const bool is_shared = static_cast<uint64_t>(start) < kMostStarts && length < kMostLengths;
  PyObject** const slot = is_shared ? &shared[start * kMostLengths + length] : nullptr;
  if (slot && *slot) return Py_NewRef(*slot);

  py::tuple span(2);
  PyTuple_SET_ITEM(span.ptr(), 0, shared_ints.get(start));
  PyTuple_SET_ITEM(span.ptr(), 1, shared_ints.get(end));
  PyObject_GC_UnTrack(span.ptr());  // it cannot be part of a cycle
  if (slot && !*slot) *slot = Py_NewRef(span.ptr());
  return span.release().ptr();
}

// `get_item(index)` returns a new reference for an index of the flat array, which has `size` values.
template <class GetItem>
py::list make_lists(const Ints& bounds, py::ssize_t size, GetItem get_item) {
  const int64_t* const first = bounds.data();
  const int64_t* const last = first + bounds.size();
  if (first == last || *first != 0 || last[-1] != size || !std::is_sorted(first, last)) {
    throw py::value_error("The bounds do not fit the values.");
  }

  // Making a list can set off the garbage collector, which would visit every item of the lists before it. So it learns
  // of the lists only when all are full.
  py::list rows(bounds.size() - 1);
  PyObject_GC_UnTrack(rows.ptr());
  for (py::ssize_t number = 0; number + 1 < bounds.size(); ++number) {
    const int64_t start = first[number];
    const int64_t length = first[number + 1] - start;
    PyObject* const row = check(PyList_New(length));
    PyObject_GC_UnTrack(row);
    PyList_SET_ITEM(rows.ptr(), number, row);
    for (int64_t index = 0; index < length; ++index) PyList_SET_ITEM(row, index, get_item(start + index));
  }
  for (const py::handle row : rows) PyObject_GC_Track(row.ptr());
  PyObject_GC_Track(rows.ptr());
  return rows;
}

py::list to_lists(const Ints& values, const Ints& bounds) {
  constexpr int64_t kLead = 24;
  const int64_t* const flat = values.data();
  const int64_t size = values.size();
  return make_lists(bounds, size, [=](int64_t index) {
    if (index + 2 * kLead < size) {
      shared_ints.prefetch_pointer(flat[index + 2 * kLead]);
      shared_ints.prefetch_object(flat[index + kLead]);
    }
    return shared_ints.get(flat[index]);
  });
}

py::list to_lists_of_spans(const Ints& starts, const Ints& ends, const Ints& bounds) {
  if (starts.size() != ends.size()) throw py::value_error("There are not as many ends as starts.");
  const auto get_item = [starts = starts.data(), ends = ends.data()](int64_t index) {
    return get_span(starts[index], ends[index]);
  };
  return make_lists(bounds, starts.size(), get_item);
}

}  // namespace

PYBIND11_MODULE(_lists, module) {
  module.def("to_lists", &to_lists);
  module.def("to_lists_of_spans", &to_lists_of_spans);
}
