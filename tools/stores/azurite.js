// Starts Azurite without its garbage collection, which runs every ten minutes and then keeps the
// server from answering for a minute or more.
const path = require("node:path");

const source = path.join(process.argv.splice(2, 1)[0], "dist/src/blob");
require(path.join(source, "gc/BlobGCManager")).default.prototype.markSweep = async () => {};
require(path.join(source, "main"));
