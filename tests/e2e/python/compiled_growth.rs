//! Compiled code needs no more time or memory for a large value than CPython would, but for a
//! constant factor. A fault here overshoots each limit many times.

use super::compiled::{call, job, with_numbers};

#[test]
fn a_slice_with_a_step_takes_no_time_for_the_rest_of_its_text() {
    let body = "text = 'é' + 'a' * 400_000
 return sum(text[at:at + 3:2] == 'aa' for at in range(400_000))";
    assert_eq!(call(body, "", "--app-timeout 10s").ok().text(), "399998\n");
}

#[test]
fn a_test_of_two_sets_goes_through_the_smaller_and_stops_at_its_answer() {
    let body = "low, high, count = set(range(400_000)), set(range(1, 400_001)), 0
 for at in range(400_000): count += {-at}.isdisjoint(high) + (low == high)
 return count";
    assert_eq!(call(body, "", "--app-timeout 10s").ok().text(), "400000\n");
}

#[test]
fn a_template_takes_no_time_for_the_keys_that_it_does_not_name() {
    let body = "names = {f'k{at}': n for at in range(200_000)}\n \
                return sum(len('{k199999}'.format_map(names)) for _ in range(200_000))";
    assert_eq!(call(body, "", "--app-timeout 10s").ok().text(), "200000\n");
}

#[test]
fn a_long_key_is_hashed_once() {
    let body = "text, seen = 'word ' * 400_000, set()
 for word in text.split(): seen.add((text, word))
 return len(seen)";
    assert_eq!(call(body, "", "--app-timeout 10s").ok().text(), "1\n");
}

#[test]
fn a_character_of_a_long_text_that_is_not_ascii_is_found_in_constant_time() {
    let helpers = "
TEXTS = {}
def work(n):
    TEXTS[n], out = 'naïve  text ' * 100_000, 'é'
    for at in range(len(TEXTS[n])):
        if TEXTS[n][at] != ' ' or out[-1] != ' ':
            out += TEXTS[n][at]
    return len(out), out[-9:-3], out[len(out):]";
    let ran = call("return work(n)", helpers, "--app-timeout 30s");
    assert_eq!(ran.ok().text(), "(1100001, 'ïve te', '')\n");
}

#[test]
fn a_long_tuple_is_neither_hashed_nor_copied_again() {
    let body = "items, memo = tuple(range(200_000)), {}
 for at in items: memo[items, at % 2] = tuple(items)[:][at]
 return sum(memo.values()), sum(len(tuple(KEPT)) for _ in items)";
    let ran = call(body, "KEPT = tuple(range(200_000))", "--app-timeout 10s");
    assert_eq!(ran.ok().text(), "(399997, 40000000000)\n");
}

#[test]
fn a_search_from_the_end_of_a_growing_text_takes_no_time_for_its_start() {
    let body = "out = 'é'
 for _ in range(500_000): out += '\\n' if len(out) - out.rfind('\\n') > 12 else 'naïf'
 return len(out), out.rfind('ï', 0, -2)";
    assert_eq!(call(body, "", "--app-timeout 10s").ok().text(), "(1625001, 1624998)\n");
}

#[test]
fn each_slice_of_a_text_that_is_not_ascii_has_its_characters() {
    let body = "all = [chr(97 + 999 * (n % 5 == 1) + 0x1f000 * (n % 7 == 3)) for n in range(1200)]
 for size in [*range(70), 1200]:
  text, places = ''.join(all[:size]), range(0, size + 1, 1 + size // 70)
  assert all[:size] == [text[at] for at in range(size)]
  assert not any(text[a:b] != ''.join(all[a:b]) for a in places for b in places)";
    call(body, "", "").ok();
}

#[test]
fn a_text_or_a_tuple_that_many_share_is_not_copied_for_each() {
    let helpers = "
GROUP, TEXTS = tuple(range(10_000)), {}
GROUP_OF = {member: GROUP for member in GROUP}";
    let body = "TEXTS[n] = 'word ' * 20_000\n \
                return len([(at, TEXTS[n]) for at in range(100_000)]), len(GROUP_OF[n])";
    assert_eq!(call(body, helpers, "--app-memory 128MiB").ok().text(), "(100000, 10000)\n");
}

#[test]
fn long_loops_free_what_they_drop_and_keep_the_rest() {
    let helpers = "
from decimal import Decimal
def texts(count):
    for at in range(count):
        yield 'x' * 1000 + str(at)
def inner(count):
    return sum(len(it.upper()) for it in texts(count))
def work(count):
    kept, big, money = {}, 1, Decimal(0)
    for text in texts(count):
        row = ['é' + text[1000:], (big, money)] * 40
        big, money = big * 3 % 2**100, money + Decimal('0.01')
        kept[int(text[1000:]) % 97] = row[:2]
    while len(kept[0]) < 4:
        kept[0].append(inner(count))
    at = (count - 1) // 97 * 97
    assert kept[0][:2] == [f'é{at}', (pow(3, at, 2**100), Decimal(at) / 100)]
    return kept[0][2:], str(money), max(texts(count), key=lambda it: it[::-1])[1000:]";
    let ran = call("return work(100_000)", helpers, "--app-memory 64MiB --app-timeout 2m");
    assert_eq!(ran.ok().text(), "([100488890, 100488890], '1000.00', '9')\n");
}

#[test]
fn a_started_generator_that_cpython_drains_frees_what_it_drops() {
    let helpers = "
from collections import deque
def texts(kept):
    for at in range(200_000):
        text = str(at).ljust(1000)
        if at % 50_000 == 1: kept.append([text.strip()])
        yield text";
    let body = "kept = []\n it = texts(kept)\n first = next(it)\n \
                return deque(it, maxlen=1)[0].strip(), first.strip(), kept[1:3]";
    let ran = call(body, helpers, "--app-memory 64MiB");
    assert_eq!(ran.ok().text(), "('199999', '0', [['50001'], ['100001']])\n");
}

#[test]
fn a_loop_that_only_reads_objects_takes_little_memory() {
    let helpers = "GRID = [[1] * 1000 for _ in range(1000)]";
    let body = "for at in range(20_000_000): n += GRID[at % 1000][0]\n return n";
    let ran = call(body, helpers, "--app-memory 64MiB --app-timeout 2m");
    assert_eq!(ran.ok().text(), "20000001\n");
}

#[test]
fn cycles_that_have_moved_are_freed_within_a_batch() {
    let source = "
class Node:
    def __init__(self, parent): self.parent, self.children = parent, []
def f(line):
    root = Node(None)
    for _ in range(200): root.children.append(Node(root))
    return root in {root}
job = mr.lines().filter(f).count()";
    let dir = with_numbers();
    dir.write("many.txt", "1\n".repeat(20_000));
    let ran = job(&dir, source, "many.txt --compile --app-memory 128MiB --app-timeout 2m");
    assert_eq!(ran.ok().text(), "20000\n");
}

#[test]
fn a_sort_that_cpython_compares_for_leaves_nothing_behind() {
    let body = "for at in range(700_000): last = sorted([[at], [n]])\n return last";
    let ran = call(body, "", "--app-memory 64MiB --app-timeout 2m");
    assert_eq!(ran.ok().text(), "[1]\n[699999]\n");
}

#[test]
fn a_reducer_takes_millions_of_values_of_one_key_in_little_memory() {
    let source = "
def pairs(line):
    for at in range(2_000_000):
        yield 'key', f'{at:040}'
def f(key, values):
    total = 0
    for value in values:
        total += int(value.lstrip('0') or '0')
    yield key, f'{total} {in_compiled_code()}'
job = mr.lines().map(pairs).reduce(f)";
    let ran = job(&with_numbers(), source, "one.txt --compile --app-memory 64MiB --app-timeout 2m");
    assert_eq!(ran.ok().text(), "key\t1999999000000 True\n");
}

#[test]
fn a_replacement_by_a_function_frees_what_that_drops() {
    let helpers = "
import re
def shout(text): return re.sub('a', lambda it: it[0].rjust(1000).upper()[-1], text)";
    let body =
        "for size in [n] * 12 + [200_000]: text = shout('a' * size)\n return text.count('A')";
    assert_eq!(call(body, helpers, "--app-memory 64MiB").ok().text(), "200000\n");
}

#[test]
fn recursion_with_no_loop_frees_what_it_drops() {
    let helpers = "
def ways(text):
    return 1 if len(text) < 2002 else ways(text[1:].lower()) + ways(text[2:].lower())";
    let ran = call("return ways('X' * 2026)", helpers, "--app-memory 128MiB --app-timeout 2m");
    assert_eq!(ran.ok().text(), "196418\n");
}

#[test]
fn functions_that_call_each_other_free_what_they_drop() {
    let helpers = "
def ways(text): return 1 if len(text) < 2002 else both(text.lower())
def both(text): return ways(text[2:]) + ways(text[1:])
class Ways:
    def __init__(self, text):
        text = text.lower()
        self.count = 1 if len(text) < 2002 else Ways(text[1:]).count + Ways(text[2:]).count
def fails(text):
    if len(text) < 2002: raise KeyError
    try: fails(text[1:].lower())
    except KeyError: pass
    tries(text[2:].lower())
def tries(text): fails(text)
def down(n): return n and len(('x' * 1_500_000).upper()) + down(n - 1)";
    let body = "text = 'X' * 2026
 try: fails(text)
 except KeyError: return ways(text), Ways(text).count, down(150)";
    let ran = call(body, helpers, "--app-memory 64MiB --app-timeout 2m");
    assert_eq!(ran.ok().text(), "(196418, 196418, 225000000)\n");
}

#[test]
fn a_linked_list_frees_the_head_that_it_drops() {
    let helpers = "
class Node:
    def __init__(self, text): self.text, self.next = text, None
class Window:
    def __init__(self):
        self.head = self.tail = Node('')
    def push(self, at):
        self.tail.next = self.tail = Node(str(at).ljust(1000))
        if at >= 10: self.head = self.head.next
    def slide(self, count):
        for at in range(count): self.push(at)
        return self.head.text.strip()
def by_hand(count):
    head = tail = [0, None]
    yield 'first'
    for at in range(count):
        tail[1] = tail = [str(at).ljust(1000), None]
        if at >= 10: head = head[1]
    yield head[0].strip()";
    let body = "return Window().slide(200_000), Window().slide(count=200_000), *by_hand(200_000)";
    let ran = call(body, helpers, "--app-memory 64MiB --app-timeout 2m");
    assert_eq!(ran.ok().text(), "('199989', '199989', 'first', '199989')\n");
}

#[test]
fn deep_recursion_works_and_endless_recursion_raises() {
    let helpers = "def down(n): return n and 1 + down(n - 1)";
    assert_eq!(call("return down(900)", helpers, "").ok().text(), "900\n");
    let caught = "try: down(-1)\n except RecursionError: return down(5)";
    assert_eq!(call(caught, helpers, "").ok().text(), "5\n");
    call("return down(-1)", helpers, "").exits(3).says("RecursionError").says("one.txt:1");
}

#[test]
fn recursion_goes_as_deep_as_the_script_allows() {
    let helpers = "
sys.setrecursionlimit(200_000)
def down(n): return n and 1 + down(n - 1)
def even(n): return n == 0 or odd(n - 1)
def odd(n): return n != 0 and even(n - 1)";
    let ran = call("return down(100_000), even(100_000)", helpers, "");
    assert_eq!(ran.ok().text(), "(100000, True)\n");
}

#[test]
fn reversed_takes_no_time_for_what_is_not_read() {
    let body = "text = 'ab' * 200_000
 return sum(next(reversed(text)) == 'b' for _ in text)";
    assert_eq!(call(body, "", "--app-timeout 10s").ok().text(), "400000\n");
}

#[test]
fn a_dict_keeps_no_pair_that_a_later_one_replaces() {
    let body = "return len(dict((it % 10, str(it) * 200) for it in range(200_000)))";
    assert_eq!(call(body, "", "--app-memory 64MiB").ok().text(), "10\n");
}
