import { Empty } from '../kit/states.tsx';

export default function NotFound() {
  return <Empty title="There is no such page">Choose one from the menu.</Empty>;
}
