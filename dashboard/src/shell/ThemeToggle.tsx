import { Monitor, Moon, Sun } from "lucide-react";
import { useLayoutEffect, useState } from "react";

const STORAGE_KEY = "pawl-theme";
const THEMES = [
  { name: "system", Icon: Monitor },
  { name: "light", Icon: Sun },
  { name: "dark", Icon: Moon },
];

export function ThemeToggle() {
  const [theme, setTheme] = useState(() => localStorage.getItem(STORAGE_KEY) ?? "system");
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem(STORAGE_KEY, theme);
  }, [theme]);
  return (
    <div className="segments" role="group" aria-label="Theme">
      {THEMES.map(({ name, Icon }) => (
        <button key={name} title={`Use the ${name} theme`} aria-pressed={name === theme} onClick={() => setTheme(name)}>
          <Icon />
        </button>
      ))}
    </div>
  );
}
