//! Files of prices and sizes: our CSV, the Retail Prices API's JSON, and that of `az vm list-sizes`.

use std::collections::BTreeMap;

use super::{Catalog, Hardware, VmSize, size_key};
use crate::base::NodeKind;
use crate::base::words::{counted, excerpt, folded, listed};
use crate::input::json::{self, Document, Json, Object};
use crate::input::table::{Column, Row, Table};
use crate::input::values::{self, ValueError, integer};
use crate::input::{InputError, require_content};

const NAME: [&str; 3] = ["vmsize", "size", "name"];
const MEGABYTE: u64 = 1 << 20;

/// A size's meters, in the order in which they serve for spot nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Meter {
    Dedicated,
    LowPriority,
    Spot,
}

/// For each size and meter, and then each region: since when the newest price holds, and that price.
type Quotes = BTreeMap<(String, Meter), BTreeMap<String, (String, f64)>>;

impl Catalog {
    /// Adds what a file says, over what was known. Returns what a user should be told.
    pub(crate) fn read(&mut self, text: &str) -> Result<Vec<String>, InputError> {
        require_content(text)?;
        if !json::is_json(text) {
            return self.read_csv(text);
        }
        let (document, mut quotes, mut has_more) = (Document::new(text), Quotes::new(), false);
        let mut has_sizes = false;
        for root in document.roots()? {
            let page = root.object().unwrap_or_default();
            has_more = page.text("NextPageLink").is_some();
            let items = root.array().or_else(|| page.get("Items").or(page.get("value"))?.array());
            for item in
                items.ok_or_else(|| root.error("this is no reply of the Retail Prices API, and no list of sizes"))?
            {
                let fields = item.object().unwrap_or_default();
                if fields.get("retailPrice").is_some() {
                    self.read_quote(item, &fields, &mut quotes)?;
                } else {
                    has_sizes = true;
                    self.read_size(item, &fields)?;
                }
            }
        }
        let mut notes = Vec::new();
        if !quotes.is_empty() {
            notes.push("its pay-as-you-go prices for Linux are used".to_owned());
        } else if !has_sizes {
            return Err(InputError::new("it has no pay-as-you-go price of a Linux VM; check the filter of the query"));
        }
        if has_more {
            notes.push("this reply links to a next page, so it holds only some of the prices".to_owned());
        }
        self.settle(quotes);
        Ok(notes)
    }

    fn entry(&mut self, name: &str) -> &mut VmSize {
        self.sizes.entry(size_key(name)).or_insert_with(|| VmSize { name: name.trim().to_owned(), ..VmSize::default() })
    }

    /// An error is the rest of a sentence.
    fn use_currency(&mut self, currency: &str) -> Result<(), String> {
        let currency = excerpt(currency.trim()).to_uppercase();
        // A sign may stand for several currencies, so it gives way to a code.
        let is_code = |currency: &str| currency.chars().all(|c| c.is_ascii_alphabetic());
        match self.currency.get_or_insert_with(|| currency.clone()) {
            known if *known == currency || (is_code(known) && !is_code(&currency)) => Ok(()),
            known if is_code(&currency) && !is_code(known) => {
                *known = currency;
                Ok(())
            }
            known => Err(format!("this price is in {currency}, and an earlier one in {known}")),
        }
    }

    fn read_size(&mut self, item: Json<'_>, fields: &Object<'_>) -> Result<(), InputError> {
        let (Some(name), Some(cores)) = (fields.text("name"), fields.read("numberOfCores", integer::<u32>)?) else {
            return Err(item.error("this has neither a `retailPrice`, nor a `name` and a `numberOfCores`"));
        };
        let bytes = |key| Ok::<_, InputError>(fields.read(key, integer::<u32>)?.map(|size| u64::from(size) * MEGABYTE));
        let (memory, disk) = (bytes("memoryInMB")?, bytes("resourceDiskSizeInMB")?);
        let hardware = &mut self.entry(&name).hardware;
        *hardware = Hardware { cores: Some(cores).filter(|&cores| cores > 0), memory, disk, ..*hardware };
        Ok(())
    }

    fn read_quote(&mut self, item: Json<'_>, fields: &Object<'_>, quotes: &mut Quotes) -> Result<(), InputError> {
        let text = |key| fields.text(key).unwrap_or_default().into_owned();
        let (product, sku, kind) = (folded(&text("productName")), folded(&text("skuName")), folded(&text("type")));
        let is_other_product = ["windows", "cloudservices", "dedicatedhost"].iter().any(|word| product.contains(word));
        if is_other_product || !["", "consumption"].contains(&kind.as_str()) || text("armSkuName").is_empty() {
            return Ok(());
        }
        let Some(price) = fields.read("retailPrice", values::number)?.filter(|&price| price > 0.0) else {
            return Ok(());
        };
        if let Some(currency) = fields.text("currencyCode") {
            self.use_currency(&currency).map_err(|cause| item.error(cause))?;
        }
        let meter = match (sku.contains("spot"), sku.contains("lowpriority")) {
            (true, _) => Meter::Spot,
            (_, true) => Meter::LowPriority,
            _ => Meter::Dedicated,
        };
        let regions = quotes.entry((text("armSkuName"), meter)).or_default();
        let quote = (text("effectiveStartDate"), price);
        let newest = regions.entry(text("armRegionName")).or_insert_with(|| quote.clone());
        if *newest < quote {
            *newest = quote;
        }
        Ok(())
    }

    fn settle(&mut self, quotes: Quotes) {
        for ((name, meter), regions) in quotes {
            let (size, mut prices) = (self.entry(&name), regions.values().map(|&(_, price)| price));
            let price = prices.next();
            size.prices[if meter == Meter::Dedicated { NodeKind::Dedicated } else { NodeKind::LowPriority }] = price;
            if prices.any(|other| Some(other) != price) {
                let (count, names) = (counted(regions.len(), "region"), listed(regions.keys(), 3));
                size.doubt = Some(format!("has different prices in {count} ({names}); ask for one `armRegionName`"));
            }
        }
    }

    fn read_csv(&mut self, text: &str) -> Result<Vec<String>, InputError> {
        let table = Table::find(text, |keys| keys.len() > 1 && keys.iter().any(|key| NAME.contains(&key.as_str())));
        let mut table = table.ok_or_else(|| {
            InputError::new(
                "this is no list of prices that poolcast knows: a CSV with `vm_size,price,spot_price`, a reply of the \
                 Retail Prices API, or the JSON of `az vm list-sizes`",
            )
        })?;
        let columns = [&NAME[..], &["price"], &["spotprice"], &["cores"], &["memory"], &["currency"]]
            .map(|names| table.column(names));
        let [name, price, spot_price, cores, memory, currency] = columns;
        table.refuse_repeated_columns(&columns)?;
        (table.required, table.numbers) = (name, vec![price, spot_price, cores, memory]);
        if price.or(spot_price).or(cores).is_none() {
            return Err(InputError::at(table.header_line, "the header has no `price`, `spot_price` or `cores` column"));
        }
        let mut seen = BTreeMap::new();
        table.each_row(|row| {
            row.refuse_extra_cells()?;
            let name = row.text(name).ok_or_else(|| row.error("this row has no `vm_size`"))?;
            let (prices, cores) =
                ([self.read_price(row, price)?, self.read_price(row, spot_price)?], row.whole::<u32>(cores)?);
            let memory = row.memory(memory)?;
            if seen
                .insert(size_key(name), (prices, cores, memory))
                .is_some_and(|earlier| earlier != (prices, cores, memory))
            {
                return Err(row.error(format!("`{}` stands twice, with different values", excerpt(name))));
            } else if cores == Some(0) {
                return Err(row.error("a size has at least one core"));
            }
            if let Some(currency) = row.text(currency) {
                self.use_currency(currency).map_err(|cause| row.error(cause))?;
            }
            let size = self.entry(name);
            size.hardware = Hardware {
                cores: cores.or(size.hardware.cores),
                memory: memory.or(size.hardware.memory),
                ..size.hardware
            };
            for (kind, price) in NodeKind::BOTH.into_iter().zip(prices) {
                size.prices[kind] = price.or(size.prices[kind]);
            }
            Ok(())
        })?;
        if seen.is_empty() {
            return Err(InputError::new("it holds no sizes"));
        }
        let known = ["vm_size", "price", "spot_price", "cores", "memory", "currency"];
        Ok([table.notes_on_unused(&columns, "field of a size", &known), table.notes_on_rows()].concat())
    }

    fn read_price(&mut self, row: &Row<'_>, column: Column) -> Result<Option<f64>, InputError> {
        let Some((price, currency)) = row.money(column)? else { return Ok(None) };
        if !(0.0..=1e9).contains(&price) {
            return row.read(column, |_| Err(ValueError::Invalid("is no price")));
        }
        if let Some(currency) = currency {
            self.use_currency(&currency).map_err(|cause| row.error(cause))?;
        }
        Ok(Some(price))
    }
}
