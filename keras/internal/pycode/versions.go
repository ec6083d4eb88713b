package pycode

import (
	"strconv"
	"strings"
)

// A version is a Python 3, and the later ones that differ from it only by instructions that it lacks or that we refuse.
type version struct {
	minor        int
	instructions [256]instruction
}

// An instruction has the name that Python's module dis gives it, or is an operator after a "u" for unary or a "b" for binary.
type instruction struct {
	name   string
	caches int // how many words of zeros follow it
}

// newVersion reads words of the form NAME:NUMBER or NAME:NUMBER:CACHES.
func newVersion(minor int, words string) *version {
	v := &version{minor: minor}
	for word := range strings.FieldsSeq(words) {
		parts := strings.Split(word+":0", ":")
		number, _ := strconv.Atoi(parts[1])
		caches, _ := strconv.Atoi(parts[2])
		v.instructions[number] = instruction{parts[0], caches}
	}
	return v
}

const (
	upTo312 = ` POP_TOP:1 NOP:9 u-:11 u~:15 RETURN_VALUE:83 LOAD_CONST:100 BUILD_TUPLE:102 BUILD_LIST:103 IMPORT_NAME:108 IMPORT_FROM:109
		LOAD_FAST:124 STORE_FAST:125 BUILD_SLICE:133 CALL_FUNCTION_EX:142 EXTENDED_ARG:144 LIST_APPEND:145 `
	upTo310 = upTo312 + `ROT_TWO:2 ROT_THREE:3 DUP_TOP:4 u+:10 b@:16 b@=:17 b**:19 b*:20 b%:22 b+:23 b-:24 BINARY_SUBSCR:25 b//:26 b/:27
		b//=:28 b/=:29 b+=:55 b-=:56 b*=:57 b%=:59 b&:64 b^:65 b|:66 b**=:67 b&=:77 b^=:78 b|=:79 UNPACK_SEQUENCE:92 LOAD_ATTR:106
		COMPARE_OP:107 LOAD_GLOBAL:116 CALL_FUNCTION:131 LOAD_DEREF:136 CALL_FUNCTION_KW:141 LOAD_ATTR:160 CALL_FUNCTION:161 `
	upTo38  = upTo310 + "BUILD_LIST_UNPACK:149 BUILD_TUPLE_UNPACK:152 BUILD_TUPLE_UNPACK:158 "
	from311 = upTo312 + "PUSH_NULL:2 UNPACK_SEQUENCE:92:1 SWAP:99 COPY:120 BINARY_OP:122:1 LOAD_DEREF:137 NOP:149 RESUME:151 LIST_EXTEND:162 KW_NAMES:172 "
)

// versions takes LOAD_METHOD and CALL_METHOD for LOAD_ATTR and CALL_FUNCTION up to 3.10, and COPY_FREE_VARS and PRECALL for NOP.
var versions = []*version{
	newVersion(6, upTo38),
	newVersion(8, upTo38+"ROT_FOUR:6"),
	newVersion(9, upTo310+"ROT_FOUR:6 LIST_TO_TUPLE:82 ROT_N:99 LIST_EXTEND:162"),
	newVersion(11, from311+"u+:10 BINARY_SUBSCR:25:4 LIST_TO_TUPLE:82 LOAD_ATTR:106:4 COMPARE_OP:107:2 LOAD_GLOBAL:116:5 LOAD_METHOD:160:10 NOP:166:1 CALL:171:4"),
	newVersion(12, from311+"BINARY_SUBSCR:25:1 BINARY_SLICE:26 LOAD_ATTR:106:9 COMPARE_OP:107:1 LOAD_GLOBAL:116:4 RETURN_CONST:121 CALL:171:3 CALL_INTRINSIC_1:173"),
	newVersion(13, `BINARY_SLICE:4 BINARY_SUBSCR:5:1 NOP:30 POP_TOP:32 PUSH_NULL:34 RETURN_VALUE:36 u~:41 u-:42 BINARY_OP:45:1 BUILD_LIST:47
		BUILD_SLICE:50 BUILD_TUPLE:52 CALL:53:3 CALL_FUNCTION_EX:54 CALL_INTRINSIC_1:55 CALL_KW:57 COMPARE_OP:58:1 COPY:61 NOP:62 EXTENDED_ARG:71
		IMPORT_FROM:74 IMPORT_NAME:75 LIST_APPEND:80 LIST_EXTEND:81 LOAD_ATTR:82:9 LOAD_CONST:83 LOAD_DEREF:84 LOAD_FAST:85 LOAD_FAST_LOAD_FAST:88
		LOAD_GLOBAL:91:4 RETURN_CONST:103 STORE_FAST:110 STORE_FAST_LOAD_FAST:111 STORE_FAST_STORE_FAST:112 SWAP:115 UNPACK_SEQUENCE:117:1 RESUME:149`),
}

var (
	// binaryOperators are in the order of BINARY_OP's argument, and comparisons in that of COMPARE_OP's.
	binaryOperators = strings.Fields("+ & // << @ * % | ** >> - / ^ += &= //= <<= @= *= %= |= **= >>= -= /= ^=")
	comparisons     = strings.Fields("< <= == != > >=")
)
