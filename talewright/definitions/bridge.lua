---@meta bridge
-- KoboldAI's API, for the Lua language server. docs/lua-reference.md is generated from this file.

---The table that KoboldAI's scripts use. It is a global, and also what `require("bridge")()`
---returns. Token ids count from 0 and arrays from 1. Writing a read-only member, a value of the
---wrong type, or in the wrong hook raises an error. Other keys are the script's own to use.
---
---**R** marks a write that forces a regeneration when genmod or stop makes it: the current token is
---kept, the context is built again, and the reply goes on within the same length.
---@class kobold
---@field API_VERSION number 1.2. Read-only.
---@field submission string The writer's text, after input formatting. Writable in inmod, but not to `""` while the story is empty.
---@field memory string R.
---@field authorsnote string R.
---@field authorsnotetemplate string R.
---@field spfilename nil There are no soft prompts, so anything but nil is refused.
---@field logits number[][] In genmod, else nil: the raw logit of token `t` for candidate `s` is `logits[s][t + 1]`. Write a cell, a row or the whole table. NaN counts as `-math.huge`.
---@field logits_rows integer The number of candidates in genmod, else 0. Read-only.
---@field logits_cols integer The size of the vocabulary in genmod, else 0. Read-only.
---@field generated integer[][] In genmod and outmod, else nil: this reply's ids, by candidate and position. Writable in genmod, keeping its shape. R.
---@field generated_rows integer The number of candidates. Read-only.
---@field generated_cols integer Tokens so far in genmod, else 0. Read-only.
---@field outputs string[] In outmod, else nil: each candidate's text, before output formatting. Writable.
---@field num_outputs integer The number of candidates. Read-only.
---@field feedback string? In a turn that `restart_generation` began, the reply before it. Read-only.
---@field is_config_file_open boolean Read-only.
---@field model string The model's name. Read-only.
---@field custmodpth string Its folder or hub id. Read-only.
---@field is_custommodel boolean Whether it was loaded from a folder. Read-only.
---@field modelbackend string `transformers`. Read-only.
---@field modeltype string `gpt2`, `gpt2-medium`, `gpt2-large`, `gpt2-xl`, `gpt-neo-125M`, `gpt-neo-1.3B`, `gpt-neo-2.7B`, `gpt-j-6B` or `unknown`. Read-only.
---@field settings kobold.Settings
---@field story kobold.Story
---@field worldinfo kobold.WorldInfo
---@field [any] any
kobold = {}

---The ids of a text.
---@param text string
---@return integer[]
function kobold.encode(text) end

---The text of one id or many. Ids outside the vocabulary are dropped.
---@param tokens integer|integer[]
---@return string
function kobold.decode(tokens) end

---In inmod, skips the model: the submission is stored, and outmod runs on empty outputs. In
---genmod, makes this token the last of every candidate.
function kobold.halt_generation() end

---In outmod only. Once the reply is stored, a new turn begins with an empty submission. Stop ends
---the chain, and an HTTP request never starts one.
---@param candidate? integer The one to go on from. 0, the default, takes the first.
function kobold.restart_generation(candidate) end

---The script's config file, open for reading and writing. It is `NAME.lua.conf`, beside the
---script, or in `userscripts/` for a bundled one. While it is open, the same handle is returned as
---it stands. What a hook writes reaches the disk when the hook returns.
---@param clear? boolean Empty it first.
---@return file*
function kobold.get_config_file(clear) end

---Writes last beyond the turn, and a sampler's applies from the current token on. A write to an
---unknown name or of the wrong type is ignored, a float is truncated for an integer, and a number
---out of range becomes the nearest in range. A name marked * also works with the prefix `set`.
---Those from `min_p` on are Talewright's, and [Settings](settings.md) explains them. A table is read
---as a copy, so change it and assign it back. From `dry_sequence_breakers` on, a wrong value is an error.
---@class kobold.Settings
---@field genamt integer The output length. Also `output` and `setoutput`. Not writable while tokens are generated.
---@field numseqs integer Candidates, 1 to 5. Also `numseq` and `setnumseq`. Not writable while tokens are generated.
---@field temp number *
---@field topp number * Also `top_p`.
---@field topk integer * Also `top_k`.
---@field topa number *
---@field tfs number *
---@field typical number *
---@field reppen number *
---@field reppenslope number *
---@field reppenrange integer *
---@field tknmax integer * The context length. R.
---@field widepth integer * R.
---@field anotedepth integer R.
---@field useprompt boolean * R.
---@field adventure boolean *
---@field chatmode boolean *
---@field dynamicscan boolean *
---@field nopromptgen boolean *
---@field triminc boolean Also `frmttriminc`.
---@field rmblln boolean Also `frmtrmblln`.
---@field rmspch boolean Also `frmtrmspch`.
---@field adsnsp boolean Also `frmtadsnsp`.
---@field singleline boolean Also `frmtsingleline`.
---@field chatname string
---@field botname string
---@field rngpersist boolean * This and the next three have no counterpart in Talewright. A script reads back what it wrote.
---@field autosave boolean
---@field output_streaming boolean
---@field show_probs boolean
---@field min_p number
---@field presence_penalty number
---@field frequency_penalty number
---@field dry_multiplier number
---@field dry_base number
---@field dry_allowed_length integer
---@field dry_penalty_last_n integer
---@field xtc_probability number
---@field xtc_threshold number
---@field dynatemp_range number
---@field dynatemp_exponent number
---@field smoothing_factor number
---@field mirostat integer 0, 1 or 2.
---@field mirostat_tau number
---@field mirostat_eta number
---@field ban_eos_token boolean A reply keeps to it as it was after inmod.
---@field dry_sequence_breakers string[]
---@field logit_bias table<integer, number> By token id.
---@field banned_token_ids integer[]
---@field phrase_biases table[] Each has a `phrase`, a `score` and perhaps a `threshold`.
---@field banned_phrases string[] A reply keeps to this and the next three as they were after inmod.
---@field constraint? table Its `kind` and `source`. A schema may be a table, and is read back as JSON text.
---@field chat_format string
---@field logprobs? integer
---@field [string] any

---`story[n]` is chunk `n`, or nil. Chunk 0 is the opening, and the numbers may have gaps.
---@class kobold.Story
---@field [integer] kobold.Chunk?
local Story = {}

---For a `for` loop: every chunk, oldest first.
---@return fun(): kobold.Chunk?
function Story:forward_iter() end

---For a `for` loop: every chunk, newest first.
---@return fun(): kobold.Chunk?
function Story:reverse_iter() end

---@class kobold.Chunk
---@field num integer Read-only.
---@field content string Writing `""` deletes the chunk, and is refused for chunk 0. R.

---What world info, its list of folders and each folder have in common: they work with `#`, `ipairs`
---and an index from 1. These objects and their entries are live, and may be kept from turn to turn.
---@class kobold.List
local List = {}

---The element with this uid, or nil.
---@param uid integer
---@return any
function List:finduid(uid) end

---False once the writer has deleted it. Its fields then raise an error.
---@return boolean
function List:is_valid() end

---Every entry of the story, in or out of a folder.
---@class kobold.WorldInfo : kobold.List
---@field folders kobold.List|kobold.Folder[]
---@field [integer] kobold.Entry?
local WorldInfo = {}

---The context as it would be built now, without the tokens of this reply.
---@param submission? string Scanned for keys, and not appended. The default is `kobold.submission`.
---@param entries? kobold.Entry|kobold.Entry[] The only entries that may enter.
---@param options? kobold.ContextOptions
---@return string
function WorldInfo:compute_context(submission, entries, options) end

---@class kobold.ContextOptions
---@field scan_story? boolean False scans only `submission`.
---@field include_anote? boolean False leaves out the author's note.

---@class kobold.Folder : kobold.List
---@field uid integer Read-only.
---@field name string
---@field [integer] kobold.Entry?
local Folder = {}

---As for world info, with this folder's entries only.
---@param submission? string
---@param entries? kobold.Entry|kobold.Entry[]
---@param options? kobold.ContextOptions
---@return string
function Folder:compute_context(submission, entries, options) end

---@class kobold.Entry
---@field key string Keys, with commas between. R.
---@field keysecondary string R.
---@field content string R.
---@field selective boolean Whether a secondary key is needed too. R.
---@field constant boolean R.
---@field comment string
---@field uid integer Read-only.
---@field folder integer? Its folder's uid. Read-only.
---@field num integer Its position in world info, from 0. Read-only.
local Entry = {}

---As for world info, with this entry only.
---@param submission? string
---@param options? kobold.ContextOptions
---@return string
function Entry:compute_context(submission, options) end

---False once the writer has deleted it. Its fields then raise an error.
---@return boolean
function Entry:is_valid() end

---In a corescript, a global and the second result of `require("bridge")()`. Elsewhere nil.
---@class koboldcore
---@field userscripts koboldcore.Userscript[] The active scripts, in order. Read-only.
koboldcore = {}

---Every member is read-only.
---@class koboldcore.Userscript
---@field filename string
---@field modulename string
---@field description string
---@field is_config_file_open boolean
---@field inmod fun() Runs its inmod, if it has one. For the corescript's own inmod only.
---@field genmod fun() Likewise.
---@field outmod fun() Likewise.
local Userscript = {}

---As `kobold.get_config_file`, for that script's file.
---@param clear? boolean
---@return file*
function Userscript:get_config_file(clear) end

---@return kobold
---@return koboldcore
return function() return kobold, koboldcore end
