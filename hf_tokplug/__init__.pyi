# The public names. Type checkers read this file, and `__init__.py` loads each name from it on first use.

from .adapting.extending.extend import extend_vocabulary as extend_vocabulary
from .adapting.retrofitting.retrofit import retrofit as retrofit
from .adapting.transplanting.transplant import transplant_vocabulary as transplant_vocabulary
from .adapting.trimming.trim import trim_vocabulary as trim_vocabulary
from .audit.audit import audit_tokenizer as audit_tokenizer
from .comparison.collisions.search import collisions as collisions
from .comparison.compare import compare as compare
from .comparison.result import Comparison as Comparison
from .core.loops import COMPILED as COMPILED
from .core.typos import add_typos as add_typos
from .corpus.reader import read_corpus as read_corpus
from .hf.byte import ByteTokenizer as ByteTokenizer
from .hf.compiled import compile_tokenizer as compile_tokenizer
from .hf.hash_char import HashCharTokenizer as HashCharTokenizer
from .hf.plugin import PluginTokenizer as PluginTokenizer
from .hf.specs import load_tokenizer as load_tokenizer
from .hf.subword import SubwordTokenizer as SubwordTokenizer
from .hf.trigram import TrigramTokenizer as TrigramTokenizer
from .integrations.vectorizer import TrigramVectorizer as TrigramVectorizer
from .models.config import HashedConfig as HashedConfig
from .models.embeddings.modules import HashCharEmbedding as HashCharEmbedding
from .models.embeddings.modules import TrigramEmbedding as TrigramEmbedding
from .models.heads.causal_lm import HashedForCausalLM as HashedForCausalLM
from .models.heads.classifiers import HashedForMultipleChoice as HashedForMultipleChoice
from .models.heads.classifiers import HashedForSequenceClassification as HashedForSequenceClassification
from .models.heads.classifiers import HashedForTokenClassification as HashedForTokenClassification
from .models.heads.masked_lm import HashedForMaskedLM as HashedForMaskedLM
from .models.heads.question_answering import HashedForQuestionAnswering as HashedForQuestionAnswering
from .models.heads.seq2seq import HashedForSeq2SeqLM as HashedForSeq2SeqLM
from .models.model import HashedModel as HashedModel
from .pretokenizers.registry import get_pre_tokenizer as get_pre_tokenizer
from .showing.show import show as show
from .training.lexicon import build_lexicon as build_lexicon
from .training.train import train_tokenizer as train_tokenizer

__version__: str
