//! Short strings, small integers and instances' fields, as CPython 3.14 lays them out. In the sandbox
//! every call costs a check for a timeout, so the four or five that CPython makes for each add up.

use crate::allocator;
use crate::python::Object;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyString};
use std::ptr::null_mut;
use std::sync::OnceLock;

/// A compact string of ASCII. Its characters follow, and then a NUL.
#[repr(C)]
struct Ascii {
    references: u32,
    class: *mut ffi::PyTypeObject,
    length: usize,
    hash: isize,
    state: u32,
}

/// The low byte of `state` for one byte to a character, compact, ASCII, not interned and not static.
const PLAIN_ASCII: u8 = 0b0110_0100;

#[repr(C)]
struct Int {
    object: PyObject,
    /// The number of digits, times 8, plus 0 if it is positive, 1 for zero, or 2.
    tag: usize,
    first_digit: u32,
}

static FREE_ANY_STRING: OnceLock<ffi::destructor> = OnceLock::new();

/// Call it after [`allocator::install`]. It panics, and so fails the build, if the layouts differ.
pub fn install(py: Python<'_>) {
    let samples = (PyString::new(py, "sample").into_any(), PyInt::new(py, -1234).into_any());
    assert_eq!((ascii_of(&samples.0), small_int(&samples.1)), (Some("sample"), Some(-1234)));
    let sample = py.eval(c"type('Sample', (), {})()", None, None).expect("it is an instance");
    sample.setattr("sample", &samples.1).expect("it takes fields");
    let (names, fields) = fields(&sample).expect("it holds its fields");
    assert!(names.len() == 1 && names[0].0.eq("sample").is_ok_and(|is| is));
    assert!(fields[0].as_ref().is_some_and(|it| it.is(&samples.1)));
    // SAFETY: there is one thread, and the new function frees whatever the old one did.
    let old =
        unsafe { std::ptr::replace(&raw mut ffi::PyUnicode_Type.tp_dealloc, Some(free_string)) };
    FREE_ANY_STRING.get_or_init(|| old.expect("strings can be freed"));
}

#[inline(always)]
fn as_ascii(object: *mut PyObject) -> Option<*mut Ascii> {
    let string = object.cast::<Ascii>();
    // SAFETY: every object has a class, and every `str` has these fields.
    let is_plain = unsafe {
        (*string).class == &raw mut ffi::PyUnicode_Type && (*string).state as u8 == PLAIN_ASCII
    };
    is_plain.then_some(string)
}

unsafe extern "C" fn free_string(object: *mut PyObject) {
    match (as_ascii(object), FREE_ANY_STRING.get()) {
        (Some(string), _) => allocator::release(null_mut(), string.cast()),
        // SAFETY: it is CPython's own function for this object.
        (None, Some(free)) => unsafe { free(object) },
        (None, None) => {}
    }
}

/// The text of some of the strings that are ASCII, and of no other object.
#[inline(always)]
pub fn ascii_of<'a>(object: &'a Object) -> Option<&'a str> {
    // SAFETY: that many characters follow, and live as long as the object.
    as_ascii(object.as_ptr()).map(|string| unsafe {
        str::from_utf8_unchecked(std::slice::from_raw_parts(string.add(1).cast(), (*string).length))
    })
}

/// A `str` of `length` characters, unless memory has run out.
///
/// # Safety
/// `fill` must set all the bytes that it is given to ASCII.
#[inline(always)]
pub unsafe fn new_ascii<'py>(
    py: Python<'py>,
    length: usize,
    fill: impl FnOnce(&mut [u8]),
) -> Option<Object<'py>> {
    let block = allocator::allocate(null_mut(), size_of::<Ascii>() + length + 1);
    let string = std::ptr::NonNull::new(block)?.cast::<Ascii>().as_ptr();
    // SAFETY: the block has room for all this, and is then what `PyUnicode_New` would have made.
    unsafe {
        let class = &raw mut ffi::PyUnicode_Type;
        string.write(Ascii { references: 1, class, length, hash: -1, state: PLAIN_ASCII.into() });
        let characters = string.add(1).cast::<u8>();
        fill(std::slice::from_raw_parts_mut(characters, length));
        characters.add(length).write(0);
        Some(Bound::from_owned_ptr(py, string.cast()))
    }
}

/// As `drop`, less CPython's guard against deep recursion, which whatever it holds still passes.
#[inline(always)]
pub fn release(object: Object) {
    let object = object.into_ptr();
    // SAFETY: the reference is ours. An object with no other is freed by its class.
    unsafe {
        match (ffi::Py_REFCNT(object), (*ffi::Py_TYPE(object)).tp_dealloc) {
            (1, Some(free)) => {
                object.cast::<u32>().write(0);
                free(object);
            }
            _ => ffi::Py_DECREF(object),
        }
    }
}

/// For a tuple that was only allocated.
pub fn forget_hash(tuple: &Object) {
    // SAFETY: every tuple has this field.
    unsafe { (*tuple.as_ptr().cast::<ffi::PyTupleObject>()).ob_hash = -1 };
}

/// CPython 3.14.0 leaves the hash of each tuple of this `class` at 0, so that it is not found among equal keys.
pub fn forget_hashes_of(class: &Object) {
    unsafe extern "C" fn allocate(
        class: *mut ffi::PyTypeObject,
        items: isize,
    ) -> *mut ffi::PyObject {
        // SAFETY: it is given a class of tuples, and gives a new one of them or null.
        unsafe {
            let tuple = ffi::PyType_GenericAlloc(class, items);
            Borrowed::from_ptr_or_opt(crate::values::py(), tuple).inspect(|it| forget_hash(it));
            tuple
        }
    }
    // SAFETY: it is a class, which allocates as `object` does.
    unsafe { (*class.as_ptr().cast::<ffi::PyTypeObject>()).tp_alloc = Some(allocate) };
}

/// Field `place` after the head of `object`, whose class must have an object or null there.
#[inline(always)]
pub unsafe fn field<'a, 'py>(
    object: &'a Object<'py>,
    place: usize,
) -> Option<Borrowed<'a, 'py, PyAny>> {
    // SAFETY: as above.
    unsafe { Borrowed::from_ptr_or_opt(object.py(), word(object, place) as *mut PyObject) }
}

/// Word `place` after the head of `object`, whose class must have that many.
#[inline(always)]
pub unsafe fn word(object: &Object, place: usize) -> usize {
    // SAFETY: as above.
    unsafe { *object.as_ptr().add(1).cast::<usize>().add(place) }
}

/// Sets a [`word`].
pub unsafe fn set_word(object: &Object, place: usize, word: usize) {
    // SAFETY: as above.
    unsafe { *object.as_ptr().add(1).cast::<usize>().add(place) = word }
}

/// The name of a field, among those that the instances of a class share.
#[repr(C)]
pub struct Name(pub Object<'static>, usize);

/// The head of those names. Their index follows, and then they do.
#[repr(C)]
struct Names {
    references: isize,
    /// As powers of two: the entries of the index, and its bytes.
    sizes: [u8; 4],
    version: u32,
    room: isize,
    count: usize,
}

/// The names of the fields of `object`'s class, and its own fields in that order, if it holds them in
/// itself. They hold only until Python code runs.
#[inline(always)]
pub fn fields(object: &Object) -> Option<(&'static [Name], &'static [Option<Object<'static>>])> {
    const HOLDS_FIELDS: std::ffi::c_ulong = 1 << 2;
    let class = crate::values::class_of(object);
    (class.tp_flags & HOLDS_FIELDS != 0).then_some(())?;
    // SAFETY: such a class has the names, and its instances have the fields after a head of four bytes.
    unsafe {
        let head = object.as_ptr().byte_offset(class.tp_basicsize).cast::<[u8; 4]>();
        let [room, _, _, is_valid] = *head;
        let names =
            (*(&raw const *class).cast::<ffi::PyHeapTypeObject>()).ht_cached_keys.cast::<Names>();
        let first = names.add(1).byte_add(1 << (*names).sizes[1]).cast();
        let fields = std::slice::from_raw_parts(head.add(1).cast(), room.into());
        (is_valid != 0).then(|| (std::slice::from_raw_parts(first, (*names).count), fields))
    }
}

/// Moves `iterator` on, if it is one of a dict's `items()` and plainly has another.
pub fn next_of_dict(iterator: &Object) -> Option<[Borrowed<'static, 'static, PyAny>; 2]> {
    #[repr(C)]
    struct Items {
        object: PyObject,
        dict: *mut PyObject,
        length: isize,
        place: isize,
        pair: *mut PyObject,
        left: isize,
    }
    // SAFETY: it has those fields if it is of that class, and the dict holds what it gives.
    unsafe {
        (ffi::Py_TYPE(iterator.as_ptr()) == &raw mut ffi::PyDictIterItem_Type).then_some(())?;
        let (it, mut key, mut value) =
            (&mut *iterator.as_ptr().cast::<Items>(), null_mut(), null_mut());
        let is_plain = !it.dict.is_null() && it.left > 0 && ffi::PyDict_Size(it.dict) == it.length;
        (is_plain && ffi::PyDict_Next(it.dict, &mut it.place, &mut key, &mut value) != 0)
            .then_some(())?;
        it.left -= 1;
        Some([key, value].map(|it| Borrowed::from_ptr(crate::values::py(), it)))
    }
}

/// For a member's `descriptor`: the place of its [`field`], if it is one of `__slots__`.
pub fn slot_of(descriptor: &Object) -> Option<usize> {
    // SAFETY: such a descriptor has its class, two names, and then this.
    let (class, member) = unsafe {
        (
            &*(word(descriptor, 0) as *const ffi::PyTypeObject),
            &*(word(descriptor, 3) as *const ffi::PyMemberDef),
        )
    };
    let is_slot = class.tp_flags & ffi::Py_TPFLAGS_IMMUTABLETYPE == 0
        && (member.type_code, member.flags) == (ffi::Py_T_OBJECT_EX, 0);
    is_slot.then(|| (member.offset as usize - size_of::<PyObject>()) / size_of::<usize>())
}

/// An `int` itself, if it has at most 30 bits.
#[inline(always)]
pub fn small_int(object: &Object) -> Option<i64> {
    // SAFETY: every `int` has these fields.
    let Int { tag, first_digit, .. } =
        unsafe { &*object.cast_exact::<PyInt>().ok()?.as_ptr().cast() };
    (*tag < 2 << 3).then(|| (1 - (*tag & 3) as i64) * i64::from(*first_digit))
}
