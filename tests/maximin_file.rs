//! The model file: what it keeps, and how a bad one is refused.

use std::fs;
use std::path::Path;

use evoseg::data::{Dataset, Reading, Scores};
use evoseg::sealed::{Format, Unsealable};
use evoseg::segment::maximin::{Learner, Model, Options, learn};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/model-v1.bin");
const NOTE: Format<1000> = Format { name: "note", magic: *b"TESTNOTE", version: 2 };

fn load(folder: &Path, bytes: &[u8]) -> Result<Model, String> {
    let path = folder.join("some.model");
    // Overwriting a file makes some file systems flush it, which is slow thousands of times over.
    let _ = fs::remove_file(&path);
    fs::write(&path, bytes).unwrap();
    Model::load(&path).map_err(|error| {
        let message = error.to_string();
        assert!(error.is_bad_input() && message.contains("some.model"), "{message}");
        message
    })
}

/// The fixture after `edit`, with a checksum that fits.
fn edited(edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = fs::read(FIXTURE).unwrap();
    bytes.truncate(bytes.len() - 4);
    edit(&mut bytes);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

#[test]
fn a_saved_model_is_the_model() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    let reading = Reading { color: true, white: Some(4095.0) };
    let samples = Dataset::generated().load(&[0, 3], reading).unwrap();
    for learner in Learner::ALL {
        let options = Options { iterations: 10, sigma: 1.25, ..Options::new(learner) };
        let model = learn(&samples, reading, &options, |_| {}).unwrap();
        model.save(&path).unwrap();
        let loaded = Model::load(&path).unwrap();
        assert!(loaded == model && Model::is_model_file(&path));
        assert_eq!((loaded.learner(), loaded.reading()), (learner, reading));
        assert_eq!(loaded.trained_on(), [samples[0].id.clone(), samples[1].id.clone()]);
    }
}

/// Every later version has to pass this on the same file.
#[test]
fn a_version_1_model_opens_and_segments_as_when_it_was_learnt() {
    let model = Model::load(Path::new(FIXTURE)).unwrap();
    let sample = Dataset::generated().sample(0, model.reading()).unwrap();
    assert_eq!((model.learner(), model.trained_on()), (Learner::Cc, &[sample.id][..]));
    let error = Scores::of(&model.segment(&sample.image), &sample.truth).rand_error;
    assert!((error - model.training_error()).abs() < 1e-4, "{error}");
}

#[test]
fn every_truncation_and_every_flipped_bit_is_refused() {
    let (folder, whole) = (tempfile::tempdir().unwrap(), fs::read(FIXTURE).unwrap());
    for length in 0..whole.len() {
        assert!(load(folder.path(), &whole[..length]).unwrap_err().contains("is damaged"));
    }
    for bit in 0..whole.len() * 8 {
        let mut bytes = whole.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        let cause = if bit < 64 { "not an evoseg model" } else { "is damaged" };
        assert!(load(folder.path(), &bytes).unwrap_err().contains(cause));
    }
}

#[test]
fn a_right_checksum_does_not_excuse_wrong_content() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |edit: fn(&mut Vec<u8>)| load(folder.path(), &edited(edit)).unwrap_err();
    assert!(refusal(|bytes| bytes[8] = 2).contains("newer format"));
    assert!(refusal(|bytes| bytes.push(0)).contains("left over"));
    // The payload starts with the length of the learner's name, the name, and the colour mode.
    assert!(refusal(|bytes| bytes[20] = b'x').contains("no learner `xc`"));
    assert!(refusal(|bytes| bytes[22] = 1).contains("colour mode"));
    assert!(refusal(|bytes| bytes[19] = 1).contains("is damaged"));
    let nan_threshold = |bytes: &mut Vec<u8>| bytes.last_chunk_mut::<4>().unwrap().fill(255);
    assert!(refusal(nan_threshold).contains("not finite"));
}

#[test]
fn other_files_are_not_models() {
    let folder = tempfile::tempdir().unwrap();
    assert!(load(folder.path(), b"fun f x = x").unwrap_err().contains("not an evoseg model"));
    for name in ["some.model", "missing", "."] {
        let path = folder.path().join(name);
        assert!(!Model::is_model_file(&path) && Model::load(&path).unwrap_err().is_bad_input());
    }
}

#[test]
fn the_envelope_holds_any_payload_within_its_limit_and_version() {
    let bytes = NOTE.seal(&(7u8, "seven")).unwrap();
    assert_eq!(NOTE.unseal(&bytes), Ok((7u8, "seven".to_owned())));
    let as_version = |version| Format { version, ..NOTE }.unseal::<(u8, String)>(&bytes);
    assert_eq!(as_version(1), Err(Unsealable::Newer { name: "note", found: 2, known: 1 }));
    assert_eq!(as_version(3), Err(Unsealable::Older { name: "note", found: 2, known: 3 }));
    // The envelope and the list's length take 24 bytes, so these numbers fill the limit.
    let numbers = vec![1u64; 122];
    assert!(NOTE.seal(&(&numbers, 0u8)).is_err());
    assert_eq!(NOTE.unseal(&NOTE.seal(&numbers).unwrap()), Ok(numbers));
}
