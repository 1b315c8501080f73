//! Writes the JavaScript that loads the playground's wasm. It takes that file, and the directory to write to.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [wasm, directory] = &arguments[..] else { return Err("give the wasm file and a directory".into()) };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(wasm).out_name("poolcast").web(true)?.typescript(true).remove_name_section(true);
    Ok(bindgen.generate(directory)?)
}
