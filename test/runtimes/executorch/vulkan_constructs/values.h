// Strings, lists and numbers.
EXACT(literal) { USE("a"); }
EXACT(sum_of_strings) { USE(string("a") + 'b' + (IS_BUFFER ? "a" : "b")); }
EXACT(chain_of_append) { string s = "a"; s.append("b").append("a") += 'b'; USE(s); }
EXACT(dtype_suffix) { string s = "a"; add_dtype_suffix(s, graph.dtype_of(args[0])); USE(s); }
EXACT(digits) { USE("a" + std::to_string(TWO + 1)); }
EXACT(unknown_piece) { USE("a" + string(1, 'b')); }
EXACT(through_c_str) { string s = "a"; s += "b"; USE(s.c_str()); }
EXACT(constant_view) { constexpr std::string_view v = "ab"; USE(string(v)); }
EXACT(compared_strings) { string s = "b"; EXPECT(s == "b" && s != "a"); }
EXACT(question_about_gpu) { TEST(graph.gpu.is_made_by_arm()); }
EXACT(only_if_present) { if (api::shader_registry().has_shader("ab")) USE("ab"); }
WIDE(stream) { std::ostringstream s; s << "a" << TWO; USE(s.str()); }
WIDE(printed) { char s[8] = "a"; std::snprintf(s, sizeof s, "a%d", 2); USE(s); }
WIDE(edited_in_place) { string s = "aa"; s.insert(0, "b"); s.pop_back(); s[1] = 'b'; USE(s); }
WIDE(part_of_literal) { string s("ab", 1); s.append("ba", 1); USE(s); const char* p = "ab"; USE(++p); }
WIDE(view_of_edited) { string s = "a"; std::string_view v = s; s[0] = 'b'; USE(string(v)); }
WIDE(c_str_of_edited) { string s = "a"; const char* p = s.c_str(); s[0] = 'b'; USE(p); }
WIDE(pointer_to_edited_array) { char s[] = "a"; const char* p = s; s[0] = 'b'; USE(p); }

EXACT(c_array) { const char* const names[] = {"decoy", "b", "a"}; USE(names[TWO]); }
EXACT(standard_array) { const std::array<string, 3> names = {"decoy", "b", "a"}; USE(names[TWO]); }
EXACT(grown_vector) { std::vector<string> v{"decoy"}; v.push_back("a"); v.emplace_back("b"); USE(v[1] + v.back()); }
EXACT(list_of_changed_variable) { string s = "a"; s += "b"; std::vector<string> v = {s, "decoy"}; USE(v[0]); }
WIDE(partly_filled_array) { std::array<int, 3> v = {1}; int w[3] = {1}; TEST(v.size() == 3 && !w[2]); }
WIDE(map_of_names) { std::map<int, string> names{{1, "a"}, {2, "b"}}; USE(names.at(TWO)); }
WIDE(assigned_item) { std::vector<string> v{"a"}; v[0] = "b"; USE(v[0]); }
WIDE(item_through_iterator) { std::vector<string> v{"a"}; auto at = v.begin(); *at = "b"; USE(v[0]); }
WIDE(bit_of_vector) { std::vector<bool> v{false}; auto bit = v[0]; bit = true; TEST(v[0]); }
WIDE(sorted_names) { std::vector<string> v{"b", "a"}; std::sort(v.begin(), v.end()); USE(v[0]); }
WIDE(transformed) { string s = "a"; std::transform(s.begin(), s.end(), s.begin(), [](char c) { return c + 1; }); USE(s); }
WIDE(swapped) { string s = "a", t = "b"; std::swap(s, t); USE(s); }
EXACT(moved_to) { string s = "a"; string t = std::move(s); USE(t); }
WIDE(moved_from) { std::vector<int> v{1}; auto w = std::move(v); TEST(v.empty()); }
WIDE(optional_name) { std::optional<string> s; if (IS_BUFFER) s = "a"; USE(s.value_or("b")); }
WIDE(pair_of_names) { std::pair<string, int> p{"a", 1}; p.first = "b"; USE(p.first); }
WIDE(tied) { string s = "a"; int n = 0; std::tie(s, n) = std::make_tuple("b", 1); USE(s); }
WIDE(tuple_of_references) { string s = "a"; std::tuple<string&> t{s}; std::get<0>(t) = "b"; USE(s); }

enum class Byte : uint8_t { Low = 44, High = 200 };
enum class Word { Big = 300 };
EXACT(arithmetic) { EXPECT(-7 / TWO == -3 && -7 % TWO == -1 && std::max<int>(TWO, 1) == 2); }
EXACT(high_enumerator) { EXPECT(static_cast<int>(Byte::High) == 200); }
WIDE(wrap_around) { unsigned n = 1; n -= TWO; TEST(n > 5); }
WIDE(narrowed) { uint8_t n = 254 + TWO; TEST(n == 0); }
WIDE(stepped_over) { uint8_t n = 255; n++; TEST(n == 0); }
WIDE(signed_meets_unsigned) { int n = -1; TEST(n < 1u); }
WIDE(unsigned_remainder) { int n = -1; n %= 7u; TEST(n == 3); }
WIDE(largest_literal) { TEST(0xFFFFFFFFFFFFFFFFull > 5ull); }
WIDE(enum_to_enum) { TEST(static_cast<Byte>(Word::Big) == Byte::Low); }
WIDE(through_double) { int n = 3; n *= 0.5; TEST(n == 1); }
